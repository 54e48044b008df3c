//! The paths that a grant of a folder above them does not hand over. A grant that names one of them does.

/// These hold credentials wherever they are, so they are hidden at any depth. Each is in lower case.
#[rustfmt::skip]
pub(super) const HIDDEN_NAMES: &[&str] = &[
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".netrc", "_netrc", ".git-credentials", ".pgpass", ".password-store",
    ".vault-token", ".pypirc",
];

/// Stores of credentials under the user's home folder, and the configs of MCP clients, which hold the keys of servers.
#[rustfmt::skip]
pub(super) const HIDDEN_IN_HOME: &[&str] = &[
    ".docker", ".npmrc", ".yarnrc.yml", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
    ".m2/settings.xml", ".gradle/gradle.properties", ".terraform.d", ".terraformrc", ".oci", ".pki", ".mozilla",
    ".thunderbird", ".my.cnf", ".s3cfg", ".boto", ".bash_history", ".zsh_history", ".local/share/keyrings",
    ".local/share/fish", ".cache/huggingface/token", ".claude", ".claude.json", ".codeium", ".codex", ".continue",
    ".copilot", ".cursor", ".gemini", ".kiro", ".lmstudio", ".mcp-auth", "Library/Keychains", "Library/Cookies",
];

/// The same, under the folder in which programs keep their settings.
#[rustfmt::skip]
pub(super) const HIDDEN_IN_CONFIG: &[&str] = &[
    "gcloud", "gh", "glab-cli", "hub", "git/credentials", "containers/auth.json", "doctl", "op", "rclone", "sops",
    "github-copilot", "google-chrome", "chromium", "BraveSoftware", "Google", "Mozilla", "Firefox", "Claude",
    "Code/User", "Code - Insiders/User", "VSCodium/User", "Cursor/User", "Windsurf/User", "zed", "goose", "opencode",
];

/// Where that folder is on each system, under the home folder.
#[rustfmt::skip]
pub(super) const CONFIG_FOLDERS: &[&str] = &[
    ".config", "Library/Application Support", "AppData/Roaming",
];

/// By each of these, a folder gets code run outside the cell: by git, an editor, an agent or a shell. They are
/// read-only at any depth. Each is in lower case.
///
/// An editor's folder is here whole, or a guest could fill another folder and give it that name.
#[rustfmt::skip]
pub(super) const RUNS_CODE_NAMES: &[&str] = &[
    ".git", ".gitconfig", ".githooks", ".husky", ".hg", ".jj", ".mcp.json", ".claude", ".claude.json", ".codex",
    ".continue", ".cursor", ".gemini", ".kiro", ".roo", ".windsurf", "opencode.json", ".vscode", ".idea", ".zed",
    ".devcontainer", ".devcontainer.json", ".exrc", ".nvim.lua", ".vimrc", ".emacs", ".emacs.d", ".dir-locals.el",
    ".envrc", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".zshrc",
    ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".cshrc", ".tcshrc", ".kshrc", ".login", ".xprofile", ".xinitrc",
];

/// The same, under the user's home folder.
#[rustfmt::skip]
pub(super) const RUNS_CODE_IN_HOME: &[&str] = &[
    ".config/autostart", ".config/environment.d", ".config/fish", ".config/git", ".config/nushell", ".config/nvim",
    ".config/powershell", ".config/systemd", ".local/bin", ".oh-my-zsh", ".vim", "Library/LaunchAgents",
    "Documents/PowerShell", "Documents/WindowsPowerShell", "AppData/Roaming/Microsoft/Windows/Start Menu",
];
