//! The rights that two configs have in common: the last good one, and the readable part of an edit that was refused.

use super::{Auth, Folder, HttpGrant, KeyValueGrant, OAuth, QuestionGrants, Settings, Token};
use toolcell_core::{Allow, CellSettings, Isolation, Limits, Origin, Time};

/// Each field is named here, so that a new setting cannot be forgotten.
pub(super) fn settings(good: &Settings, edit: &Settings) -> Settings {
    let folders: Vec<_> = good.folders.iter().filter_map(|folder| common_folder(folder, &edit.folders)).collect();
    let mut command = good.cell.command.clone();
    let typed = &edit.cell.command.tools;
    if command.tools.is_empty() {
        // A typed tool can do no more than the one that takes any arguments.
        command.tools = typed.clone();
    } else if !typed.is_empty() {
        command.tools.retain(|name, tool| typed.get(name) == Some(tool));
    }
    // A guest might take a variable that is missing for leave to do more, as with DRY_RUN.
    let has_lost_variable = good.cell.env.iter().any(|(name, value)| edit.cell.env.get(name) != Some(value));
    // An argument can be what holds a server back, as `--read-only` does.
    let has_other_start = good.cell.args != edit.cell.args || good.kind != edit.kind;
    let has_lost_all_commands = command.tools.is_empty() && !typed.is_empty();
    let has_lost_restriction = good.folders.iter().chain(&edit.folders).any(|inner| {
        let is_kept = folders.iter().any(|it| it.host == inner.host && it.guest == inner.guest);
        let restricts = |outer: &Folder| (outer.write && !inner.write) || !inner.hide.is_empty();
        !is_kept && folders.iter().any(|outer| inner.host.starts_with(&outer.host) && restricts(outer))
    });
    let is_undecided = has_lost_variable || has_other_start || has_lost_all_commands || has_lost_restriction;
    let undecided = || {
        "an edit of its variables, arguments, commands or inner folders waits for the config to be mended".to_owned()
    };
    let keyvalue = (good.keyvalue.as_ref().zip(edit.keyvalue.as_ref()))
        .filter(|(one, other)| one.shared == other.shared)
        .map(|(one, other)| KeyValueGrant { shared: one.shared, quota: one.quota.min(other.quota) });
    Settings {
        cell: CellSettings {
            limits: limits(good.limits(), edit.limits()),
            env: good.cell.env.clone(),
            args: good.cell.args.clone(),
            folders: folders.iter().filter_map(Folder::preopen).collect(),
            has_store: keyvalue.is_some(),
            command,
        },
        prefix: good.prefix.clone(),
        tools: lists(&good.tools, &edit.tools, in_both),
        prompts: lists(&good.prompts, &edit.prompts, in_both),
        resources: lists(&good.resources, &edit.resources, in_both),
        confirm: good
            .confirm
            .iter()
            .chain(edit.confirm.iter().filter(|it| !good.confirm.contains(it)))
            .cloned()
            .collect(),
        tasks: good.tasks.clone(),
        description: good.description.clone(),
        folders,
        http: pairs(&good.http, &edit.http, |one, other| {
            Some(HttpGrant { origin: narrower(&one.origin, &other.origin)?, private: one.private && other.private })
        }),
        secrets: in_both(&good.secrets, &edit.secrets),
        keys: in_both(&good.keys, &edit.keys),
        keyvalue,
        questions: QuestionGrants {
            forms: good.questions.forms && edit.questions.forms,
            sampling: good.questions.sampling && edit.questions.sampling,
            roots: good.questions.roots && edit.questions.roots,
            urls: pairs(&good.questions.urls, &edit.questions.urls, narrower),
        },
        calls: patterns(&good.calls, &edit.calls),
        page_permissions: in_both(&good.page_permissions, &edit.page_permissions),
        keep: good.keep.zip(edit.keep).map(|(one, other)| Time(one.0.min(other.0))),
        is_never_kept: good.is_never_kept || edit.is_never_kept,
        kind: good.kind,
        set_aside: good.set_aside.clone().or(edit.set_aside.clone()).or_else(|| is_undecided.then(undecided)),
        missing_folders: [&good.missing_folders[..], &edit.missing_folders].concat(),
        variables_in_args: good.variables_in_args.clone(),
        unresolved_grants: Vec::new(),
    }
}

pub(super) fn auth(good: &mut Auth, edit: &Auth) {
    good.is_on |= edit.is_on;
    good.tokens = pairs(&good.tokens, &edit.tokens, |one, other| {
        let is_same = one.name == other.name && one.secret == other.secret;
        is_same.then(|| Token { allow: lists(&one.allow, &other.allow, patterns), ..one.clone() })
    });
    good.oauth = good.oauth.take().zip(edit.oauth.as_ref()).and_then(|(good, edit)| oauth(good, edit));
}

fn oauth(mut good: OAuth, edit: &OAuth) -> Option<OAuth> {
    if (&good.issuer, &good.audience, &good.jwks_url) != (&edit.issuer, &edit.audience, &edit.jwks_url) {
        return None;
    }
    good.client_ids = in_both(&good.client_ids, &edit.client_ids);
    good.algorithms = in_both(&good.algorithms, &edit.algorithms);
    let added = edit.required_scopes.iter().filter(|scope| !good.required_scopes.contains(scope));
    good.required_scopes = good.required_scopes.iter().chain(added).cloned().collect();
    let tables = [&mut good.scopes, &mut good.roles, &mut good.groups, &mut good.permissions];
    let edited = [&edit.scopes, &edit.roles, &edit.groups, &edit.permissions];
    // With no table at all, a token may use everything.
    let allowed_all = tables.iter().all(|table| table.is_empty());
    let allows_all = edited.iter().all(|table| table.is_empty());
    for (table, edited) in tables.into_iter().zip(edited) {
        if allowed_all {
            table.clone_from(edited);
        } else if !allows_all {
            for (claim, allow) in table {
                *allow = patterns(allow, edited.get(claim).map_or(&[], Vec::as_slice));
            }
        }
    }
    Some(good)
}

fn limits(good: &Limits, edit: &Limits) -> Limits {
    let mut limits = good.clone();
    macro_rules! lower {
        ($($limit:ident),*) => { $(limits.$limit.0 = good.$limit.0.min(edit.$limit.0);)* };
    }
    lower!(max_calls, timeout, memory, max_output, max_write, max_files, max_handles, max_requests, max_transfer);
    lower!(max_home, max_rounds, max_nested_calls, input_timeout);
    if edit.isolation == Isolation::Process {
        limits.isolation = Isolation::Process;
    }
    limits
}

fn common_folder(good: &Folder, edited: &[Folder]) -> Option<Folder> {
    let edit = edited.iter().find(|edit| edit.host == good.host && edit.guest == good.guest)?;
    let added = edit.hide.iter().filter(|path| !good.hide.contains(path));
    let hide = good.hide.iter().chain(added).cloned().collect();
    Some(Folder { write: good.write && edit.write, hide, ..good.clone() })
}

fn narrower(one: &Origin, other: &Origin) -> Option<Origin> {
    let is_within = |inner: &Origin, outer: &Origin| inner == outer || (!inner.is_wildcard() && outer.covers(inner));
    [(one, other), (other, one)].into_iter().find(|(inner, outer)| is_within(inner, outer)).map(|(it, _)| it.clone())
}

fn patterns(good: &[Allow], edit: &[Allow]) -> Vec<Allow> {
    pairs(good, edit, Allow::intersection)
}

/// A list that is left out stands for everything.
fn lists<T: Clone>(good: &Option<Vec<T>>, edit: &Option<Vec<T>>, common: fn(&[T], &[T]) -> Vec<T>) -> Option<Vec<T>> {
    match (good, edit) {
        (Some(good), Some(edit)) => Some(common(good, edit)),
        _ => good.clone().or(edit.clone()),
    }
}

fn in_both<T: Clone + PartialEq>(good: &[T], edit: &[T]) -> Vec<T> {
    good.iter().filter(|item| edit.contains(item)).cloned().collect()
}

/// What is common to any two entries. Equal lists stay as they are, so that nothing which uses them starts anew.
fn pairs<T: Clone + PartialEq>(good: &[T], edit: &[T], common: impl Fn(&T, &T) -> Option<T>) -> Vec<T> {
    if good == edit {
        return good.to_vec();
    }
    good.iter().flat_map(|one| edit.iter().filter_map(|other| common(one, other))).collect()
}
