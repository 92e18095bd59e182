"""The secrets that can be told by their own form, or by the command or address that they stand in."""

import re

# Not inside a word. In source code and in JSON, `\n` ends a word too.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_BASE64 = r"[A-Za-z0-9+/=]"
_FILLED_IN = r"(?![$<{%\[*])"  # not a variable or a placeholder
_SAME_COMMAND = r"(?:[^\n|;]|(?<=\\)\n){0,256}?"
_WITH_A_DIGIT = r"""\\?["']?((?=[!-~]{0,64}?\d)[A-Za-z0-9][!#-&(-\[\]-_a-~]{5,})"""  # where a plain word may be prose
_NO_WORD = r"(?![A-Za-z][a-z]{6})"  # a title that ends in a long word must not look like a secret cut short
_IN_PROSE = rf"""[`"']?{_NO_WORD}(?![a-z]+\d*[-_.][a-z])(?=[A-Za-z0-9]{{0,64}}?\d)([A-Za-z0-9][\w@#!+/=-]{{7,}})"""
_ARGUMENT = rf"""\\?["']?{_FILLED_IN}([^\s"'`\\;&|()<>]+)"""
_NAME_END = r"(?:_KEY|[Aa]pi_?[Kk]ey|TOKEN|[Tt]oken|SECRET|[Ss]ecret|PASSWORD|[Pp]assword)"
_QUOTE = r"""\\?["']"""
SECRET_OPTION = r"--(?:[a-z]{1,16}-){0,3}(?:password|token|api-?key|client-secret)"

# A shape is looked for only in a text that holds one of its hints, which are literal and parted by `|`.
# So most text meets no slow pattern. Group 1 is the secret.
SHAPES = [
    (hint, re.compile(shape, re.ASCII))
    for hints, shape in (
        ("sk-", _START + r"(sk-(?![a-z-]{0,64}+(?![\w]))[\w-]{16,})"),
        ("k_live_|k_test_", _START + r"([sr]k_(?:live|test)_\w{16,})"),
        ("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-", _START + r"((?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,})"),
        ("hf_|npm_|gsk_|whsec_|xai-", _START + r"((?:hf_|npm_|gsk_|whsec_|xai-)[A-Za-z0-9]{30,})"),
        ("ya29.", _START + r"(ya29\.[\w.-]{20,})"),
        ("SG.", _START + rf"(SG\.{_NO_WORD}[\w-]{{20,}}(?:\.[\w-]+)?)"),
        (":AA", r"\d{8}:(AA[\w-]{30,})"),
        ("xox|pypi-AgE|AIza", _START + r"((?:xox[abeprs]-|pypi-AgE|AIza)[\w-]{16,})"),
        ("AKI|ASIA|LTAI", _START + r"(A[KS]IA[A-Z0-9]{16,}|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,})"),
        ("AGE-SECRET-KEY-", r"AGE-SECRET-KEY-1([A-Za-z0-9]{30,})"),
        ("eyJ", r"(?:(?<![\w-])|(?<=\\[nrt]))(eyJ[\w-]{10,}+\.[\w-]{10,}(?:\.[\w-]*)?)"),
        ("earer|EARER", r"(?i)bearer +(?![a-z_-]{0,23}\.?(?![\w.~+/=-]))([\w.~+/-]{8,}=*)"),
        ("uthorization|UTHORIZATION", r"""(?i)authorization\\?["']?[:=] *\\?["']?(?:basic|token) +([\w+/-]{8,}=*)"""),
        ("://", rf"""://[^\s:/@"'<>]{{0,128}}:{_FILLED_IN}([^\s/"'<>]{{1,256}})@"""),
        ("://", rf"https?://{_NO_WORD}(?=[A-Za-z]{{0,64}}\d)([A-Za-z0-9]{{20,256}})@"),
        ("hook", r"(?:slack\.com/services/\w+/\w+/|/api/webhooks/\d+/|/v2/hook/|/webhook/send\?key=)([\w-]{16,})"),
        ("sig=|Signature=", r"[?&](?:sig|(?:X-\w{3,4}-)?Signature)=([\w%+/=-]{16,})"),
        (";Pwd=|;PWD=|;pwd=", rf";[Pp][Ww][Dd]=(?!/){_ARGUMENT}"),
        ("sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
        ("docker login ", rf"docker login{_SAME_COMMAND} -p {_ARGUMENT}"),
        ("mysql", rf"mysql(?:dump|admin)?(?= -)(?={_SAME_COMMAND} -u){_SAME_COMMAND} -p(?!\d+:\d){_ARGUMENT}"),
        (
            "BY '|by '|WORD '|word '",
            rf"(?:IDENTIFIED BY|' identified by|PASSWORD|with password) '{_FILLED_IN}([^\s'\\]{{1,256}})'",
        ),
        ("login ", rf"machine \S{{1,128}}\s+login \S{{1,128}}\s+password {_ARGUMENT}"),
        ("requirepass ", rf"requirepass +{_WITH_A_DIGIT}"),
        ("ENV |setx ", rf"(?:ENV|setx) [A-Z0-9_]{{0,64}}?{_NAME_END} +{_WITH_A_DIGIT}"),
        (r'auth":|auth\":', rf"{_QUOTE}auth{_QUOTE}: ?{_QUOTE}{_NO_WORD}({_BASE64}{{16,}})"),
        ("key-data: ", rf"key-data: ({_BASE64}{{16,}})"),
        (
            r'value:|value=|value":|value\":',
            rf"""{_NAME_END}[\s\\"',]{{1,32}}value(?:{_QUOTE})?[:=] ?{_WITH_A_DIGIT}""",
        ),
        (
            "_KEY|_TOKEN|_SECRET|_PASSWORD",
            rf"_(?:KEY|TOKEN|SECRET|PASSWORD){_QUOTE}, ?(?={_QUOTE}(?![A-Z0-9]+_)){_WITH_A_DIGIT}",
        ),
        ("API key|API Key|api key", rf"(?:API|api) [Kk]ey\*{{0,2}}(?: is|[:：]\*{{0,2}}) ?{_IN_PROSE}"),
        ("assword is ", rf"assword is {_IN_PROSE}"),
        ("密码|密钥", rf"密[码钥][是为][:：]? ?{_IN_PROSE}"),
        ("curl ", rf"""curl{_SAME_COMMAND} (?:-u ?|--user[ =])\\?["']?[\w.@-]{{0,128}}:{_FILLED_IN}([^\s"'`\\]+)"""),
        ("--", rf"{SECRET_OPTION} +{_WITH_A_DIGIT}"),
        ("ookie:", r"""[Cc]ookie: *[\w.-]{1,64}=(?=[^\n"']{0,256}?[\w%+/-]{12})(?![$<{\[])([^\r\n"'`\\]+)"""),
        ("assword>", rf"<\w{{0,24}}[Pp]assword>(?![@:/\\]){_FILLED_IN}([^\s<>]{{1,256}})<"),
        ("密码|密钥", rf"密[码钥] ?[:：=] {{0,8}}{_WITH_A_DIGIT}"),
        ("PRIVATE KEY", rf"(?s){_KEY_HEADER}(?=.{{0,160}}?{_BASE64}{{16}})((?:[^-]|-(?!----))++)-----END"),
        ("PRIVATE KEY", rf"(?s){_KEY_HEADER}.{{0,160}}?({_BASE64}{{32,}}+(?:.{{1,12}}?{_BASE64}{{32,}}+)*)"),
    )
    for hint in hints.split("|")
]
