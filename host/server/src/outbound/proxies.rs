//! Which requests go through which proxy.

use crate::config::Outbound;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{ClientBuilder, NoProxy, Proxy};

/// To a proxy these would mean its own machine.
const LOOPBACK: &str = "localhost,localhost.,127.0.0.0/8,::1";

/// The URLs may hold passwords.
pub struct Proxies {
    pub http: Option<String>,
    pub https: Option<String>,
    /// The hosts that are reached directly, in the form of the variable `NO_PROXY`.
    pub except: String,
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
        let mut except = vec![LOOPBACK.to_owned()];
        except.extend(settings.no_proxy.iter().cloned().chain(variable("NO_PROXY")));
        // The library takes `*` to mean every name, and people take it to mean every address too.
        if except.iter().any(|entry| entry == "*") {
            except.push("0.0.0.0/0,::/0".into());
        }
        Self { http: proxy("HTTP_PROXY"), https: proxy("HTTPS_PROXY"), except: except.join(",") }
    }

    pub fn apply(&self, client: ClientBuilder) -> anyhow::Result<ClientBuilder> {
        let mut client = client.no_proxy();
        for proxy in self.http.iter().map(Proxy::http).chain(self.https.iter().map(Proxy::https)) {
            let proxy = proxy.map_err(|_| anyhow::anyhow!("HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a URL"))?;
            client = client.proxy(proxy.no_proxy(NoProxy::from_string(&self.except)));
        }
        Ok(client)
    }

    /// Tells ahead of a request what a client with these proxies will do with it.
    pub fn matcher(&self) -> Matcher {
        let [http, https] = [&self.http, &self.https].map(|url| url.clone().unwrap_or_default());
        Matcher::builder().http(http).https(https).no(&self.except).build()
    }
}
