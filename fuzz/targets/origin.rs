//! A grant covers a URL only if scheme, port and host match, and it reads back as it is shown.

#![no_main]

use toolcell_core::Origin;
use url::Url;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((grant, url)) = text.split_once(' ') else { return };
    let Ok(grant) = grant.parse::<Origin>() else { return };
    assert!(grant.to_string().parse() == Ok(grant.clone()), "{grant}");

    let Ok(url) = Url::parse(url) else { return };
    if Origin::of(&url).is_some_and(|asked| grant.covers(&asked)) {
        let granted = Url::parse(&grant.to_string().replacen("*.", "", 1)).unwrap();
        assert_eq!((url.scheme(), url.port()), (granted.scheme(), granted.port()));
        assert!(url.username().is_empty() && url.password().is_none());
        let [host, granted] = [&url, &granted].map(|url| url.host_str().unwrap().trim_end_matches('.'));
        assert!(if grant.is_wildcard() { host.ends_with(&format!(".{granted}")) } else { host == granted });
    }
});
