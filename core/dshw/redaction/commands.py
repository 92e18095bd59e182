"""Secrets that are known by their place in a command, a connection string or a statement."""

import re
from collections.abc import Iterator

from dshw.redaction import values
from dshw.redaction.names import Kind, kind_of
from dshw.redaction.rules import Finder, rule
from dshw.redaction.spans import Span

# A quoted or a bare word of a shell command. Whichever group matches is the secret.
_ARGUMENT = r"""(?:'([^'\n]{1,256})'|"([^"\n]{1,256})"|([^\s"'`\\;&|()<>-][^\s"'`\\;&|()<>]{0,256}))"""
_SAME_COMMAND = r"(?:[^\n|;]|(?<=\\)\n|(?<=\\\r)\n){0,256}?"
_WORD = r"""[^\s|;&-][^\s|;&]{0,128} +"""
_OPTIONS = r"(?: +-\w+){0,6} +"
_AFTER_THE_USER = r"""["']?[\w.@\\/-]{0,128}"""
_REST_OF_PAIR = r"""((?<=:)[^\s"'`\\]{1,256}|(?<=%)[^\s"'`\\]{1,256})"""
_READS_A_PASSWORD = (
    r"(?:sudo -\w{0,3}S|[^\n|;]{0,128}--(?:password-stdin|with-token)|(?:sudo )?(?:chpasswd|passwd --stdin)|kinit"
    r"|(?:docker secret create|gh secret set|wrangler secret put) )"
)
_SQL_STRING = r"""(?:N?'([^'\n]{1,256})'|"([^"\n]{1,256})")"""

# The option by which each program takes a password.
_PASSWORD_OPTIONS = {
    "-p": "sshpass,docker login,podman login,nerdctl login,registry login,oc login,az login,cf login,mongo,mongosh"
    ",mongodump,mongorestore,mongoexport,mongoimport,cqlsh,cypher-shell,rabbitmqadmin,twine upload,useradd,beeline",
    "-P": "sqlcmd,bcp,osql,zip,unzip,ipmitool,mosquitto_pub,mosquitto_sub,security import",
    "-a": "redis-cli,valkey-cli,redis-benchmark",
    "-w": "ldapsearch,ldapadd,ldapmodify,ldapwhoami,ldapdelete,add-generic-password,add-internet-password",
    "-s": "ldappasswd,slappasswd",
    "-k": "openssl enc,nuget push",
    "-c": "snmpwalk,snmpbulkwalk,snmpget,snmpset",
    "-N": "ssh-keygen",
    "--value": "keyvault secret set",
    "-pw": "plink,pscp,putty",
    "-password": "influx",
    "-String": "ConvertTo-SecureString",
}


def _is_given(value: str) -> bool:
    """Whether the value is written out, and is no variable, path or stand-in."""
    if value.startswith(("$", "/")):
        return values.looks_chosen(value)
    return not values.is_placeholder(value) and not values.names_a_password(value)


def _could_be_a_password(value: str) -> bool:
    return values.fits(Kind.SHORT, value)


def _after(cues: str, pattern: str) -> tuple[list[str], Finder]:
    return rule(cues.lower().split(","), pattern, _is_given, starts_a_word=True)


_URL_PASSWORD = re.compile(
    r"""://[^\s:/"'<>]{0,128}:([^\s/"'<>]{1,256}|(?!\d{1,5}/)[^\s"'<>@]{1,128})@(?=[\w\[$%{<(/])"""
)
_URL_TOKEN = re.compile(r"://([\w-]{20,256})(?::|:x-oauth-basic)?@")
_DSN = re.compile(r"""(?<![\w.-])[\w.-]{1,64}:(?!//)([^\s"'`]{1,128})$""")
_COOKIE = re.compile(r"""(?:;| ?["']?) *[\w.-]{1,64}=([^\s;"'`]{0,4096})""")
_MOST_COOKIES = 64
_ONE_COMMAND = re.compile(r"(?:[^\n|;]|(?<=\\)\n){0,1024}")
_LITERAL = re.compile(rf"""--from-literal[= ]["']?[\w.-]{{1,64}}={_ARGUMENT}""")
_REDIRECTED = re.compile(rf"(?:-\w+ )?{_ARGUMENT} ?> ?(?:[\w.~-]{{0,64}}/){{0,12}}(?P<file>[\w.-]{{1,64}})")
_TYPED = re.compile(r"""["'\]]{1,3}\)\.(?:fill|type|send_keys|sendKeys|setValue)\((["'])([^"'\n]{1,256})\1""")
_PGPASS = re.compile(
    r"""(?m):(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]{0,63}|\*):[A-Za-z_*][\w.@-]{0,63}:([^\s"':][^\s"']{2,255})(?=["']|\r?$)"""
)


def _in_url(text: str, start: int, _: int) -> Iterator[Span]:
    if (token := _URL_TOKEN.match(text, start)) and values.looks_random(token[1]):
        yield token.span(1)
    elif (password := _URL_PASSWORD.match(text, start)) and _is_given(password[1]):
        yield password.span(1)


def _in_dsn(text: str, start: int, _: int) -> Iterator[Span]:
    if (password := _DSN.search(text, max(0, start - 192), start)) and _is_given(password[1]):
        yield password.span(1)


def _in_cookies(text: str, _: int, at: int) -> Iterator[Span]:
    for _ in range(_MOST_COOKIES):
        if not (cookie := _COOKIE.match(text, at)):
            return
        if values.looks_like_a_key(cookie[1]) or (
            len(cookie[1]) >= 12 and values.looks_chosen(cookie[1]) and "_" not in cookie[1]
        ):
            yield cookie.span(1)
        at = cookie.end()


def _in_literals(text: str, _: int, end: int) -> Iterator[Span]:
    command = _ONE_COMMAND.match(text, end)
    for literal in _LITERAL.finditer(text, end, command.end() if command else end):
        if values.fits(Kind.HINT, literal[literal.lastindex or 0]):
            yield literal.span(literal.lastindex or 0)


def _written_to_a_file(text: str, _: int, end: int) -> Iterator[Span]:
    if (echo := _REDIRECTED.match(text, end)) and kind_of(echo["file"].removesuffix(".txt")) >= Kind.SECRET:
        group = next(group for group in (1, 2, 3) if echo[group])
        if "=" not in echo[group].rstrip("=") and _could_be_a_password(echo[group]):
            yield echo.span(group)


def typed_into(text: str, end: int, kind: Kind) -> Iterator[Span]:
    """Yield what a browser's test types into the field whose name ends at `end`."""
    if (typed := _TYPED.match(text, end)) and values.fits(min(kind, Kind.SHORT), typed[2]):
        yield typed.span(2)


def pgpass(text: str) -> Iterator[Span]:
    """Yield the last field of each `host:port:database:user:password`, which no word announces."""
    return (line.span(1) for line in _PGPASS.finditer(text) if _is_given(line[1]) and not values.is_code(line[1]))


FINDERS: list[tuple[list[str], Finder]] = [
    (["://"], _in_url),
    (["@tcp(", "@unix("], _in_dsn),
    *(
        _after(names, rf"(?:\.exe)?(?= ){_SAME_COMMAND} {option} ?{_ARGUMENT}")
        for option, names in _PASSWORD_OPTIONS.items()
    ),
    _after("mysql,mariadb", rf"[a-z-]{{0,8}}(?:\.exe)?(?= ){_SAME_COMMAND} -p(?!\d+:\d|rint|rune|ath|erm){_ARGUMENT}"),
    rule(
        [" -u ", " --user ", " --username "], rf"{_WORD}-p (?![\d:./-]+(?![\w@]))(?!/){_ARGUMENT}", _could_be_a_password
    ),
    _after("7z ,7za ,unrar ,rar ", rf"{_SAME_COMMAND} -h?p{_ARGUMENT}"),
    _after("mysqladmin", rf"{_SAME_COMMAND} password {_ARGUMENT}"),
    _after("htpasswd", rf" +-\w*b\w*(?: +-\w+){{0,3}} +(?:{_WORD}){{1,2}}(?![\d>|]+[>\s]){_ARGUMENT}"),
    _after("add_user,change_password,net user", rf" +{_WORD}(?!/){_ARGUMENT}"),
    _after("mc alias set,mc config host add", rf" +(?:{_WORD}){{3}}{_ARGUMENT}"),
    _after("net use ", rf"(?:\S{{1,2}} +)?[\\\n]\S{{1,128}} +(?:/\S{{1,128}} +)?(?!/){_ARGUMENT}"),
    _after(
        'password:",password: ",password*"',
        r"""\s{1,64}(?:\S{1,64}\s{0,64})??(?:\{ ?)?send (?:-- )?"([^"\s$]{1,256})""",
    ),
    _after(
        "jwt.sign(,jwt.verify(,jwt.encode(,jwt.decode(,createhmac(",
        r"""(?:\{[^{}\n]{0,256}\}|["']?[\w.]{1,64}["']?), ?["']([^"'\s]{6,256})["']""",
    ),
    _after("snmp-server community,rocommunity,rwcommunity", rf" +(?!public\b|private\b){_ARGUMENT}"),
    rule(["enable secret ", "privilege 15 secret "], r"(?:\d )?([^\s\"']{6,256})", values.looks_chosen),
    (["create secret "], _in_literals),
    (["echo "], _written_to_a_file),
    _after("wpa_passphrase", rf" +{_WORD}{_ARGUMENT}"),
    _after("wifi connect", rf"{_SAME_COMMAND} password {_ARGUMENT}"),
    _after("vault login,add-authtoken,unseal", r" +([\w.+/=-]{20,256})"),
    _after("convertto-securestring", rf" +(?=[\"']){_ARGUMENT}"),
    _after("requirepass,masterauth,-storepass,-keypass,-srcstorepass,-deststorepass", rf" +{_ARGUMENT}"),
    _after("-pass pass:,-passin pass:,-passout pass:,-password pass:", _ARGUMENT),
    _after(
        "curl,http ,xh ",
        rf"{_SAME_COMMAND}(?<![\w-])(?:-[a-zA-Z]{{0,4}}[uU] ?|-a |--(?:proxy-)?user[ =]|--auth[ =])"
        rf"(?!\d+:\d){_AFTER_THE_USER}:{_REST_OF_PAIR}",
    ),
    _after("smbclient,rpcclient", rf"{_SAME_COMMAND} -U ?{_AFTER_THE_USER}%{_REST_OF_PAIR}"),
    _after("lftp", rf"""{_SAME_COMMAND} -u ["']?[\w.@-]{{1,64}},([^\s"']{{1,256}})"""),
    _after(
        "sqlplus,expdp,impdp,rman target,sqlldr,jdbc:oracle:thin:",
        rf"""(?:{_OPTIONS})?(?:userid=)?["']?\w{{1,64}}/"?([^\s@"'/]{{1,128}})""",
    ),
    _after("conn ,connect ", r"\w{1,64}/([^\s@/]{4,128})@"),
    _after("echo", rf"{_OPTIONS}{_ARGUMENT} *\| *{_READS_A_PASSWORD}"),
    _after("echo", rf"""{_OPTIONS}["']?[\w.-]{{1,64}}:([^\s"']{{1,256}})["']? *\| *(?:(?:sudo )?chpasswd|base64)"""),
    _after(
        "identified ",
        rf"(?i:(?:with '?\w+'? (?:by|as)|by) (?:password )?)"
        rf"(?:{_SQL_STRING}|(?=[A-Za-z]+[\d_#$])([\w#$]{{6,64}})(?![\w.(]))",
    ),
    _after("password '", r"(?<=PASSWORD ')([^'\s]{1,256})'"),
    _after("with password,encrypted password,login password", rf" +{_SQL_STRING}"),
    _after("set password", rf"(?i: for \S{{1,128}})? ?= ?(?i:password\()?{_SQL_STRING}"),
    _after("acl setuser", rf"{_SAME_COMMAND} >(\S{{1,256}})"),
    _after("machine ", r"(?s)\S{1,128}\s.{0,80}?login \S{1,128}\s.{0,80}?password ([^\s\"']{1,256})"),
    _after(
        "auth=(,auth = (,basicauth(,digestauth(,.login(,.auth(,networkcredential(,passwordcredentials(",
        r"""(?:["'][^"'\n]{0,128}["']|[\w.]{1,64}), ?["']([^"'\s]{6,256})["']""",
    ),
    _after(
        "getconnection(,mysqli(,mysqli_connect(,mysql_connect(,pymysql.connect(,mysqldb.connect(,new pdo(",
        r"""(?:(?:"[^"\n]{0,256}"|'[^'\n]{0,256}'|[$\w.]{1,64}), ?){2}["']([^"'\s]{4,256})["']""",
    ),
    (["cookie:", 'cookie":', "cookie':"], _in_cookies),
]
