"""The files that hold private keys and credentials."""

import re

from dshw.shell.paths import name_of
from dshw.shell.placeholders import SOME, UNKNOWN

_SECRET = re.compile(
    r"""/(?:
        \.(?:ssh|aws|gnupg|kube|azure|docker|password-store)(?:/\*|/…/.*)?
      | \.ssh/(?!known_hosts|config$|authorized_keys)[^/]+ | \.gnupg/.+ | \.azure/.+ | \.config/gcloud(?:/.+)?
      | id_(?:rsa|dsa|ecdsa|ed25519)[^/]* | ssh_host_\w+_key
      | [^/]*\.(?:pem|key|p12|pfx|ppk|jks|keystore|kdbx|keychain-db)
      | [^/]*\.env | \.env[.*][^/]* | \.envrc
      | \.aws/(?:credentials|config) | \.kube/config | kubeconfig | \.docker/config\.json | \.config/gh/hosts\.yml
      | [._]netrc | \.(?:npmrc|pypirc|pgpass|my\.cnf|git-credentials|vault-token|s3cfg) | \.cargo/credentials(?:\.toml)?
      | credentials\.(?:json|ya?ml) | \.credentials\.\w+ | service[-_]?account[^/]*\.json | secrets\.(?:json|ya?ml)
      | etc/g?shadow | terraform\.tfstate
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_PUBLIC = re.compile(
    r"\.pub$|(?:^|[._-])(?:example|sample|template|dist|defaults)(?:\.|$)"
    r"|(?:^|[._-])(?:pub|public|pubkey|cert|certificate|crt|csr|ca|cacert|chain|fullchain|bundle)\.(?:pem|key)$"
    r"|^pub(?:lic)?[._-]",
    re.IGNORECASE,
)
# Keynote's documents end in `.key` too. They are named as titles are, or for what they are.
_KEYNOTE = re.compile(
    rf"""/(?![^/]*(?:priv|secret|server|tls|ssl|私钥|密钥))(?:
        [^/]*[^!-~{SOME}{UNKNOWN}][^/]*
      | (?:[^/]*[._-])?(?:slide|deck|talk|pitch|keynote|presentation)s?(?:[._/-][^/]*)?
    )\.key$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_secret(path: str) -> bool:
    path = path[-300:]
    return bool(_SECRET.search(path)) and not (_PUBLIC.search(name_of(path)) or _KEYNOTE.search(path))
