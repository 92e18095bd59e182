"""The secrets that can be told by their own form, or by the command or address that they stand in."""

import re

# Not inside a word. In source code and in JSON, `\n` ends a word too, and in an address so does `%3D`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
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
SECRET_OPTION = r"--(?:[a-z]{1,16}-){0,3}(?:password|token|secret|(?:api|access|secret)-?key)"

# Too long and too mixed to be a word or a name in code.
_RANDOM = rf"{_NO_WORD}(?=[\w+/-]{{0,64}}?\d[A-Za-z]{{1,16}}\d)([A-Za-z0-9][\w+/-]{{19,}}={{0,2}})"
# What parts a name from its value in YAML, Markdown, XML, a list, a call, a header or an encoded address.
_LEADS_TO = (
    r"""[sS]?(?>(?:[ *`"'\\]|%22|&quot;){0,24})(?:[:：=|(>\t]|\?=|%3[AD]|is )"""
    r"""(?>(?:[\s*`"'\\\[>|-]|%2[02]|&quot;|(?<=\\)[nt]|(?:ApiKey|Bot|Key) ){0,32})"""
)
_KINDS_OF_KEY = "api app access auth license master private preshared secret signing subscription"
_AFTER_A_KIND = "|".join(rf"(?<={kind}{gap}key)" for kind in _KINDS_OF_KEY.split() for gap in ("", "[ _-]"))
_PREFIXES = (
    "ATATT|GOCSPX-|PMAK-|bce-v3/ALTAK-|csk-|dckr_pat_|dop_v1_|figd_|glrt-|glsa_|hvs.|jina_|lin_api_|lsv2_pt_|ntn_"
    "|nvapi-|pcsk_|pplx-|r8_|sbp_|shpat_|sntrys_|tskey-auth-|tvly-|xapp-1-"
)
_READS_A_PASSWORD = r"(?:sudo -\w{0,3}S|[^\n|;]{0,128}--(?:password-stdin|with-token)|(?:sudo )?chpasswd)"

# A shape is looked for only in a text that holds one of its hints, which are literal and parted by `|`.
# So most text meets no slow pattern. Group 1 is the secret.
SHAPES = [
    (hint, re.compile(shape, re.ASCII))
    for hints, shape in (
        ("sk-", _START + r"(sk-(?![a-z-]{0,64}+(?![\w]))[\w-]{16,})"),
        ("k_live_|k_test_", _START + r"([sr]k_(?:live|test)_\w{16,})"),
        ("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-", _START + r"((?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,})"),
        ("hf_|npm_|gsk_|whsec_|xai-", _START + r"((?:hf_|npm_|gsk_|whsec_|xai-)[A-Za-z0-9]{30,})"),
        *((prefix, rf"({re.escape(prefix)}(?=[\w-]{{0,64}}?\d)[\w-]{{24,}})") for prefix in _PREFIXES.split("|")),
        ("ya29.", _START + r"(ya29\.[\w.-]{20,})"),
        ("SG.", _START + rf"(SG\.{_NO_WORD}[\w-]{{20,}}(?:\.[\w-]+)?)"),
        (":AA", r"\d{8}:(AA[\w-]{30,})"),
        ("xox|pypi-AgE|AIza", _START + r"((?:xox[abeprs]-|pypi-AgE|AIza)[\w-]{16,})"),
        ("AKI|ASIA|LTAI", _START + r"(A[KS]IA[A-Z0-9]{16,}|LTAI[A-Za-z0-9]{12,}|AKID[A-Za-z0-9]{28,})"),
        ("AGE-SECRET-KEY-", r"AGE-SECRET-KEY-1([A-Za-z0-9]{30,})"),
        ("eyJ", r"(?:(?<![\w-])|(?<=\\[nrt]))(eyJ[\w-]{10,}+\.[\w-]{10,}(?:\.[\w-]*)?)"),
        ("earer|EARER", r"(?i)bearer(?: +|%20)(?![a-z_-]{0,23}\.?(?![\w.~+/=-]))([\w.~+/-]{8,}=*)"),
        ("uthorization|UTHORIZATION", r"""(?i)authorization\\?["']?[:=] *\\?["']?(?:basic|token) +([\w+/-]{8,}=*)"""),
        ("://", rf"""://[^\s:/@"'<>]{{0,128}}:{_FILLED_IN}([^\s/"'<>]{{1,256}})@"""),
        ("://", rf"https?://{_NO_WORD}(?=[A-Za-z]{{0,64}}\d)([A-Za-z0-9]{{20,256}})@"),
        ("%3A%2F%2F", r"%3A%2F%2F[\w.-]{0,128}%3A((?:[\w.~-]|%(?!2F|40)){1,256})(?:%40|@)"),
        ("?key=|&key=", rf"[?&]key={_RANDOM}"),
        ("hook", r"(?:slack\.com/services/\w+/\w+/|/api/webhooks/\d+/|/v2/hook/|/webhook/send\?key=)([\w-]{16,})"),
        ("sig=|Signature=", r"[?&](?:sig|(?:X-\w{3,4}-)?Signature)=([\w%+/=-]{16,})"),
        (";Pwd=|;PWD=|;pwd=", rf";[Pp][Ww][Dd]=(?!/){_ARGUMENT}"),
        ("assword=", rf"(?:[;?&.]|^)[Pp]assword=(?!\w*[Pp]ass){_FILLED_IN}(\w{{4,}})(?=[;&@\r\n]|$)"),
        ("sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
        ("docker login |mongosh ", rf"(?:docker login|mongosh){_SAME_COMMAND} -p {_ARGUMENT}"),
        ("redis-cli ", rf"redis-cli{_SAME_COMMAND} -a {_ARGUMENT}"),
        ("sqlcmd |zip -", rf"(?:sqlcmd|zip(?= -)){_SAME_COMMAND} -P {_ARGUMENT}"),
        (" pass:|pass ", rf"-(?:pass(?:in|out)? pass:|(?:store|key)pass ){_ARGUMENT}"),
        ("SecureString ", rf"ConvertTo-SecureString (?:-String )?(?={_QUOTE}){_ARGUMENT}"),
        ("| sudo |-stdin|-token|chpasswd", rf"echo (?:-n )?{_ARGUMENT}(?:{_QUOTE})? \| {_READS_A_PASSWORD}"),
        ("mysql", rf"mysql(?:dump|admin)?(?= -)(?={_SAME_COMMAND} -u){_SAME_COMMAND} -p(?!\d+:\d){_ARGUMENT}"),
        (
            "BY '|by '|WORD '|word '",
            rf"(?:IDENTIFIED BY|' identified by|PASSWORD|with password) '{_FILLED_IN}([^\s'\\]{{1,256}})'",
        ),
        ("login ", rf"machine \S{{1,128}}\s+login \S{{1,128}}\s+password {_ARGUMENT}"),
        ("requirepass ", rf"requirepass +{_WITH_A_DIGIT}"),
        ("ENV |setx ", rf"(?:ENV|setx) [A-Z0-9_]{{0,64}}?{_NAME_END} +{_WITH_A_DIGIT}"),
        *(
            (end, rf"""{end} +(?:--body )?\\?["']?{_RANDOM}""")
            for end in ("_KEY", "_TOKEN", "_SECRET", "_authToken", "_access_key")
        ),
        *(
            (end, end + _LEADS_TO + _RANDOM)
            for end in ("oken", "OKEN", "ecret", "ECRET", "uthorization", "_auth", "sessionid", "令牌")
        ),
        *((end, rf"{end}(?i:{_AFTER_A_KIND}){_LEADS_TO}{_RANDOM}") for end in ("key", "Key", "KEY")),
        *(
            (end, rf"{end}(?:[*`]{{0,2}} *\| *|: *[>|]?-?\r?\n +| = (?![\w.]+[(\[])){_IN_PROSE}(?![\w(\[:.])")
            for end in ("assword", "ASSWORD")
        ),
        ("LS0tLS1CRUdJTi", rf"(LS0tLS1CRUdJTiB(?:QUklW|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI){_BASE64}{{16,}})"),
        ("$2a$|$2b$|$2y$|$6$|$y$", r"(\$(?:2[aby]|6|y)\$[\w./$]{40,})"),
        ("uth=(|BasicAuth(", rf"(?:auth=|BasicAuth)\({_QUOTE}[\w.@-]{{0,128}}{_QUOTE}, ?(?={_QUOTE}){_WITH_A_DIGIT}"),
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
        ("密码|密钥|口令", rf"(?:密[码钥]|口令) ?[:：=] {{0,8}}{_WITH_A_DIGIT}"),
        ("PRIVATE KEY", rf"(?s){_KEY_HEADER}(?=.{{0,160}}?{_BASE64}{{16}})((?>(?:[^-]++|-(?!----))+))-----END"),
        ("PRIVATE KEY", rf"(?s){_KEY_HEADER}.{{0,160}}?({_BASE64}{{32,}}+(?:.{{1,12}}?{_BASE64}{{32,}}+)*)"),
    )
    for hint in hints.split("|")
]
