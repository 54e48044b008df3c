//! One version of `[auth]`, ready to check tokens against.

use super::credential::{Credential, Standing};
use super::error::AuthError;
use super::oauth::ResourceServer;
use crate::config::{Auth, Caller, Outbound, Token};
use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Rules {
    /// Everyone has this credential if authentication is off.
    pub(super) anonymous: Option<Arc<Credential>>,
    tokens: Vec<NamedToken>,
    pub(super) oauth: Option<(ResourceServer, Standing)>,
}

struct NamedToken {
    /// A token is kept as its digest, so that a comparison does not give away its length.
    digest: Digest,
    credential: Arc<Credential>,
}

impl Rules {
    pub(super) fn open_to_all() -> Self {
        let standing = Standing::new();
        let caller = Arc::new(Caller { outdated: Some(standing.outdated.clone()), ..Caller::default() });
        let anonymous = Credential { caller, standing };
        Self { anonymous: Some(Arc::new(anonymous)), ..Self::default() }
    }

    /// The rules that replace these. Authentication that is on stays on, so an edit never lets everyone in.
    pub(super) fn edited(&self, auth: &Auth, way_out: &Outbound) -> Self {
        let oauth = auth.oauth.as_ref().map(|settings| {
            let before = self.oauth.as_ref().filter(|(server, _)| server.settings.issuer == settings.issuer);
            let standing = before.map(|(server, standing)| standing.carried_over(server.settings == *settings));
            let server = ResourceServer::new(settings.clone(), way_out, before.map(|(server, _)| server));
            (server, standing.unwrap_or_else(Standing::new))
        });
        Self {
            anonymous: self.anonymous.clone().filter(|_| !auth.is_on()),
            tokens: auth.tokens.iter().map(|token| self.carry_over(token)).collect(),
            oauth,
        }
    }

    /// Ends the streams of every credential that `next` no longer accepts.
    pub(super) fn withdraw_all_but(&self, next: &Self) {
        for standing in self.standings().filter(|old| next.standings().all(|new| new.withdrawn != old.withdrawn)) {
            standing.withdrawn.cancel();
        }
    }

    pub(super) async fn identify(&self, token: &str) -> Result<Arc<Credential>, AuthError> {
        match (self.find(&digest(&SHA256, token.as_bytes())), &self.oauth) {
            (Some(credential), _) => Ok(credential.clone()),
            (None, Some((server, standing))) => {
                let caller = Box::pin(server.identify(token)).await?;
                let caller = Arc::new(Caller { outdated: Some(standing.outdated.clone()), ..caller });
                Ok(Arc::new(Credential { caller, standing: standing.clone() }))
            }
            (None, None) => Err(AuthError::invalid("the token is not known", "it is none of [[auth.tokens]]")),
        }
    }

    /// All are compared, so that the time taken does not say which one matched.
    fn find(&self, offered: &Digest) -> Option<&Arc<Credential>> {
        let is_offered = |known: &&NamedToken| verify_slices_are_equal(known.digest.as_ref(), offered.as_ref()).is_ok();
        self.tokens.iter().filter(is_offered).fold(None, |_, token| Some(&token.credential))
    }

    fn carry_over(&self, token: &Token) -> NamedToken {
        let digest = digest(&SHA256, token.secret.expose().as_bytes());
        let id = Some(format!("token:{}", token.name).into());
        let before = self.find(&digest).filter(|before| before.caller.id == id);
        let standing = before.map_or_else(Standing::new, |it| it.standing.carried_over(it.caller.allow == token.allow));
        let outdated = Some(standing.outdated.clone());
        let caller = Arc::new(Caller { id, allow: token.allow.clone(), outdated, ..Caller::default() });
        NamedToken { digest, credential: Arc::new(Credential { caller, standing }) }
    }

    fn standings(&self) -> impl Iterator<Item = &Standing> {
        let credentials = self.tokens.iter().map(|token| &token.credential).chain(&self.anonymous);
        credentials.map(|credential| &credential.standing).chain(self.oauth.iter().map(|(_, standing)| standing))
    }
}
