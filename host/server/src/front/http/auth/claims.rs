//! What a token with a good signature says: whom it is for, who has it, and what that one may use.
//!
//! Issuers agree on little here, so each claim is read in every form that one of them sends.

use super::error::{AuthError, Reason};
use crate::config::{Caller, OAuth, Rights, WiderScope};
use serde_json::Value;
use std::collections::BTreeSet;
use toolcell_core::Allow;

const MAX_SUBJECT: usize = 255;

pub(super) struct Claims(pub(super) Value);

impl Claims {
    pub(super) fn caller(&self, settings: &OAuth) -> Result<Caller, AuthError> {
        if !self.list("iss").contains(&*settings.issuer) {
            let detail = format!("its `iss` is {}, and `issuer` is \"{}\"", self.0["iss"], settings.issuer);
            return Err(AuthError::invalid("the token is from another issuer", detail));
        }
        self.check_purpose()?;
        self.check_audience(settings)?;
        let id = self.identity()?;
        let scopes = self.scopes();
        let lacks = |public, why: String| {
            let detail = format!("{id} has the scopes [{}], {why}", Vec::from_iter(scopes.clone()).join(" "));
            AuthError::LacksScope(Reason { public, detail })
        };
        if let Some(missing) = settings.required_scopes.iter().find(|scope| !scopes.contains(scope.as_str())) {
            return Err(lacks("the token lacks a scope", format!("and `required-scopes` has `{missing}`")));
        }
        let tables = [
            (&settings.scopes, scopes.clone()),
            (&settings.roles, self.roles(&settings.audience)),
            (&settings.groups, &self.list("groups") | &self.list("cognito:groups")),
            (&settings.permissions, self.list("permissions")),
        ];
        let rights: Vec<_> = tables.iter().flat_map(|(table, held)| rights_of(table, held)).collect();
        let has_tables = tables.iter().any(|(table, _)| !table.is_empty());
        if has_tables && rights.is_empty() && !settings.step_up {
            let why = "and nothing of it is in `scopes`, `roles`, `groups` or `permissions`".into();
            return Err(lacks("the token has no scope, role, group or permission that allows anything", why));
        }
        if self.is_id_token_of_entra() {
            let detail = "it has the form of an ID token of Entra ID; the client must send its access token";
            return Err(AuthError::invalid("the token is not an access token", detail));
        }
        Ok(Caller {
            allow: has_tables.then(|| rights.into_iter().flatten().cloned().collect()),
            wider_scopes: wider_scopes(settings, &scopes),
            steps_up: settings.step_up,
            id: Some(id.into()),
            ..Caller::default()
        })
    }

    /// Cognito and Keycloak say what a token is for. A `nonce` says nothing, as some copy it into access tokens.
    fn check_purpose(&self) -> Result<(), AuthError> {
        let by_cognito = self.text("token_use").filter(|purpose| *purpose != "access");
        let is_other =
            |kind: &&str| ["id", "refresh", "offline", "logout"].iter().any(|it| kind.eq_ignore_ascii_case(it));
        match by_cognito.or(self.text("typ").filter(is_other)) {
            Some(kind) => {
                Err(AuthError::invalid("the token is not an access token", format!("it is of the kind `{kind}`")))
            }
            None => Ok(()),
        }
    }

    /// Entra ID gives both kinds of token the same audience and `roles`, and no mark of their kind. But an access token
    /// always names its client, and only one for a person has scopes.
    fn is_id_token_of_entra(&self) -> bool {
        let has = |claim: &str| !self.0[claim].is_null();
        let is_of_entra = matches!(self.text("ver"), Some("1.0" | "2.0")) || (has("tid") && has("oid"));
        is_of_entra && !has("scp") && !has("scope") && (has("nonce") || !(has("azp") || has("appid")))
    }

    fn check_audience(&self, settings: &OAuth) -> Result<(), AuthError> {
        let audience = &self.0["aud"];
        if audience.is_null() || audience.as_array().is_some_and(Vec::is_empty) {
            if self.text("client_id").is_some_and(|client| settings.client_ids.iter().any(|known| known == client)) {
                return Ok(());
            }
            let public = "the token has no aud, and its client_id is not among the server's `client-ids`";
            return Err(AuthError::invalid(public, format!("its `client_id` is {}", self.0["client_id"])));
        }
        if self.list("aud").contains(&*settings.audience) {
            return Ok(());
        }
        let detail = format!("its `aud` is {audience}, and `audience` is \"{}\"", settings.audience);
        Err(AuthError::invalid("the token is for another audience", detail))
    }

    /// A machine's name has a prefix of its own, so no subject can come to the same.
    fn identity(&self) -> Result<String, AuthError> {
        let (prefix, name) = match &self.0["sub"] {
            Value::Null if !self.is_of_a_person() => ("client", self.text("client_id").or(self.text("azp"))),
            subject => ("oauth", subject.as_str()),
        };
        let name = name.filter(|name| (1..=MAX_SUBJECT).contains(&name.len())).ok_or_else(|| {
            let detail =
                format!("a person's token needs `sub`, and a machine's `client_id`, of up to {MAX_SUBJECT} bytes");
            AuthError::invalid("the token names no subject", detail)
        })?;
        Ok(format!("{prefix}:{name}"))
    }

    /// An issuer can be set up to leave `sub` out for people too, and they must not all become one caller.
    fn is_of_a_person(&self) -> bool {
        let has = |claim: &str| !self.0[claim].is_null();
        has("auth_time") || (!has("client_id") && ["sid", "session_state", "email"].into_iter().any(has))
    }

    fn scopes(&self) -> BTreeSet<&str> {
        let texts = self.list("scope").into_iter().chain(self.list("scp"));
        texts.flat_map(|text| text.split(' ')).filter(|scope| !scope.is_empty()).collect()
    }

    /// Keycloak has a realm's roles and each client's in places of their own. Another client's mean nothing here.
    fn roles(&self, audience: &str) -> BTreeSet<&str> {
        let places = [&self.0, &self.0["realm_access"], &self.0["resource_access"][audience]];
        places.into_iter().flat_map(|place| texts(&place["roles"])).collect()
    }

    fn text(&self, claim: &str) -> Option<&str> {
        self.0[claim].as_str()
    }

    fn list(&self, claim: &str) -> BTreeSet<&str> {
        texts(&self.0[claim]).collect()
    }
}

/// A list of one is often sent as its one value.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

fn rights_of<'a>(table: &'a Rights, held: &'a BTreeSet<&str>) -> impl Iterator<Item = &'a Vec<Allow>> {
    held.iter().filter_map(|name| table.get(*name))
}

fn wider_scopes(settings: &OAuth, held: &BTreeSet<&str>) -> Vec<WiderScope> {
    let is_held = |scope: &&String| held.contains(scope.as_str());
    let kept = || settings.required_scopes.iter().chain(settings.scopes.keys().filter(is_held));
    let wider = |(scope, allow): (&String, &Vec<Allow>)| WiderScope {
        ask_for: settings.advertised(kept().chain([scope])).join(" ").into(),
        allow: allow.clone(),
    };
    settings.scopes.iter().filter(|(scope, _)| !is_held(scope)).map(wider).collect()
}
