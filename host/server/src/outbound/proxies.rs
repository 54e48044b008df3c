//! Which requests go through which proxy.

use crate::config::Outbound;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{ClientBuilder, Proxy};

/// To a proxy these would mean its own machine.
const LOOPBACK: &str = "localhost,localhost.,127.0.0.0/8,::1";

/// The URLs may hold passwords.
#[derive(Clone)]
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// The hosts that are reached directly.
    except: Vec<String>,
    /// Those that are reached directly at one port alone. No library here reads that form.
    except_at_port: Vec<(String, u16)>,
}

impl Proxies {
    /// Only the config counts, because a proxy changes what the check of a guest's addresses can promise.
    pub fn for_guests(settings: &Outbound) -> Self {
        Self::new(settings, |_| None)
    }

    /// The usual variables count too, and the config's `proxy` beats theirs.
    pub fn for_host(settings: &Outbound) -> Self {
        Self::new(settings, |name| {
            let values = [name.to_owned(), name.to_lowercase()].map(std::env::var);
            values.into_iter().flatten().find(|value| !value.is_empty())
        })
    }

    fn new(settings: &Outbound, variable: impl Fn(&str) -> Option<String>) -> Self {
        let configured = settings.proxy.as_ref().map(|url| url.expose().to_owned());
        let proxy = |name| configured.clone().or_else(|| variable(name)).or_else(|| variable("ALL_PROXY"));
        let (mut except, mut except_at_port) = ([&[LOOPBACK.to_owned()], &settings.no_proxy[..]].concat(), Vec::new());
        for entry in variable("NO_PROXY").unwrap_or_default().split([',', ';', ' ']).filter(|entry| !entry.is_empty()) {
            // A domain covers the names under it anyway.
            let entry = entry.strip_prefix("*.").unwrap_or(entry);
            let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
            let with_port = entry.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
            match with_port.and_then(|(host, port)| Some((bare(host), port.parse().ok()?))) {
                Some(place) => except_at_port.push(place),
                None => except.push(bare(entry)),
            }
        }
        // The library takes `*` to mean every name, and people take it to mean every address too.
        if except.iter().any(|entry| entry == "*") {
            except.push("0.0.0.0/0,::/0".into());
        }
        Self { http: proxy("HTTP_PROXY"), https: proxy("HTTPS_PROXY"), except, except_at_port }
    }

    /// The hosts that are reached directly at `port`, in the form of the variable `NO_PROXY`.
    pub fn except(&self, port: Option<u16>) -> String {
        let at_port = self.except_at_port.iter().filter(|(_, at)| Some(*at) == port).map(|(host, _)| host.as_str());
        self.except.iter().map(String::as_str).chain(at_port).collect::<Vec<_>>().join(",")
    }

    /// Refuses a proxy that the libraries would pass by in silence.
    pub fn check(&self) -> anyhow::Result<()> {
        let is_usable = |url: &String| {
            let matcher = Matcher::builder().all(url.clone()).build();
            matcher.intercept(&http::Uri::from_static("http://example.com")).is_some()
        };
        anyhow::ensure!(
            self.http.iter().chain(&self.https).all(is_usable),
            "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a URL like http://proxy.example:3128 or socks5://proxy.example"
        );
        Ok(())
    }

    pub(super) fn apply(self, client: ClientBuilder) -> anyhow::Result<ClientBuilder> {
        self.check()?;
        let choose = move |url: &reqwest::Url| {
            self.matcher(url.port_or_known_default()).intercept(&url.origin().ascii_serialization().parse().ok()?)?;
            let proxy = if url.scheme() == "https" { self.https.as_ref() } else { self.http.as_ref() }?;
            Some(if proxy.contains("://") { proxy.clone() } else { format!("http://{proxy}") })
        };
        Ok(client.no_proxy().proxy(Proxy::custom(choose)))
    }

    /// Tells ahead of a request what a client with these proxies will do with it.
    pub(crate) fn matcher(&self, port: Option<u16>) -> Matcher {
        let [http, https] = [&self.http, &self.https].map(|url| url.clone().unwrap_or_default());
        Matcher::builder().http(http).https(https).no(self.except(port)).build()
    }
}
