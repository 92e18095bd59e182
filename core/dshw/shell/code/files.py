"""Library calls that compute paths, and those that list, read, write or delete files."""

import posixpath
from collections.abc import Callable

from dshw.shell import outputs, paths
from dshw.shell.code.calls import CodeCall, Handler, each, output_of
from dshw.shell.code.values import PATH, Value, either, holding, text
from dshw.shell.command import printed_by
from dshw.shell.placeholders import SOME, UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.words import combine

FILE, ARCHIVE = "<file>", "<archive>"
_SEPARATOR = "\0"  # between the parts of a path while they are combined


def as_path(words: list[str], *, is_many: bool = False) -> Value:
    return Value(words, PATH, is_many=is_many)


def joined(parts: list[Value], *, restarts: bool = True) -> Value:
    """With `restarts`, an absolute part replaces all before it, as in Python."""
    choices = combine([choice for part in parts for choice in ([_SEPARATOR], part.texts or [UNKNOWN])][1:])
    return as_path([_one_path(choice.split(_SEPARATOR), restarts) for choice in choices] if parts else ["."])


def _one_path(names: list[str], restarts: bool) -> str:
    start = max((at for at, name in enumerate(names) if restarts and paths.is_absolute(name)), default=0)
    path = "/".join(name for name in names[start:] if name)
    return path.removesuffix("/*") if path.endswith("/**/*") else path


def parent(value: Value, scope: Scope) -> Value:
    def of(word: str) -> str:
        if word.endswith(UNKNOWN):
            return UNKNOWN
        return word if word.endswith("/**") else posixpath.dirname(scope.resolve(word))

    return as_path([of(word) for word in value.texts])


def ancestors(value: Value, scope: Scope) -> Value:
    return Value(items=[(value := parent(value, scope)) for _ in range(8)])


def _subject(call: CodeCall) -> Value:
    """The path of `os.remove(path)` or of `path.unlink()`."""
    return call.receiver if call.name.startswith(f"{PATH}.") or not call.args else call.args[0]


def _mapped(change: Callable[[Scope, str], str]) -> Handler:
    return lambda call: as_path([change(call.scope, word) for word in _subject(call).texts])


def _with_name(call: CodeCall) -> Value:
    return joined([parent(call.receiver, call.scope), call.arg(0)])


def _with_suffix(call: CodeCall) -> Value:
    stems = [posixpath.splitext(word)[0] for word in call.receiver.texts]
    return as_path(combine([stems, call.arg(0).texts]))


def _split_ending(call: CodeCall) -> Value:
    stems = [posixpath.splitext(word)[0] for word in call.arg(0).texts]
    return Value(items=[Value(stems), Value([f".{SOME}"])])


def _temporary(call: CodeCall) -> Value:
    folder = call.option("dir")
    return joined([folder, text("tmp0")]) if folder and folder.texts else as_path([outputs.TEMPORARY])


def _temporary_file(call: CodeCall) -> Value:
    return Value(_temporary(call).texts, FILE)


def _below(folder: Value, pattern: Value) -> Value:
    listed = [word.replace("**/*.*", "**/*") for word in joined([folder, pattern]).texts]
    return as_path([word.removesuffix("/*") if word.endswith("**/*") else word for word in listed], is_many=True)


def _glob(call: CodeCall) -> Value:
    return _below(call.option("root_dir", "cwd") or text("."), Value(call.arg(0, "pathname").words()))


def _walk(call: CodeCall) -> Value:
    names = Value(["*"], is_many=True)
    return Value(items=[Value(items=[joined([_subject(call), text("**")]), names, names])])


def _delete(call: CodeCall, target: Value, *, recursive: bool) -> Value:
    call.run("rm", *(["-r"] if recursive else []), "--", *call.paths(target))
    return target  # which is what an error's handler is given


def _delete_tree(call: CodeCall) -> Value:
    return _delete(call, call.arg(0, "path", "directory"), recursive=True)


def _delete_file(call: CodeCall) -> Value:
    return _delete(call, call.option("path") or _subject(call), recursive=call.is_on("recursive"))


def _delete_folder(call: CodeCall) -> Value | None:
    return _delete_tree(call) if call.is_on("recursive") else None


def _two_paths(program: str) -> Handler:
    def handle(call: CodeCall) -> None:
        origin, target = (
            (call.receiver, call.arg(0)) if call.name.startswith(PATH) else (call.arg(0), call.arg(1, "dst"))
        )
        call.run(program, "--", *call.paths(origin), *call.paths(target)[:1])

    return handle


def _set_access(call: CodeCall) -> None:
    call.run("chown" if "own" in call.method else "chmod", "--", UNKNOWN, *call.paths(_subject(call)))


def contents(call: CodeCall, path: Value) -> Value:
    origins = [call.run("cat", "--", word) for word in call.paths(path)]
    return Value([printed_by(UNKNOWN, filter(None, origins))])


def _read(call: CodeCall) -> Value:
    return contents(call, _subject(call) if call.name.startswith(("fs.", "Deno.", "Bun.")) else call.receiver)


def _open(call: CodeCall) -> Value:
    is_method = call.name.startswith(PATH)
    path, mode = call.receiver if is_method else call.arg(0, "file"), call.arg(0 if is_method else 1, "mode")
    letters = "w" if call.method == "createWriteStream" else mode.constant or "r"
    if not set(letters) & set("wax+"):
        return contents(call, path)
    appends = "w" not in letters or "a" in (call.option("flags") or text("")).texts
    call.write(path, text(""), append=appends)
    return Value(path.texts, FILE)


def _open_descriptor(call: CodeCall) -> None:
    flags = call.arg(1).name
    if "O_WRONLY" in flags or "O_RDWR" in flags:
        call.write(call.arg(0), text(""), append="O_TRUNC" not in flags)


def _truncate(call: CodeCall) -> None:
    if len(call.args) < 2 or call.args[1].truth is False:
        call.run("truncate", "-s", "0", "--", *call.paths(call.arg(0)))


def _unlink(call: CodeCall) -> Value | None:
    return None if call.name.startswith(("multiprocessing.", "xml.")) else _delete_file(call)


def _write_file(call: CodeCall) -> None:
    appends = call.method == "appendFile" or "a" in (call.option("flag") or text("")).texts
    call.write(call.arg(0), call.arg(1), append=appends)


def _copy_stream(call: CodeCall) -> Value | None:
    """`shutil.copyfileobj(a, b)`, `pipeline(a, b)` and `a.pipe(b)`."""
    origin, target = (call.receiver, call.arg(0)) if call.method == "pipe" else (call.arg(0), call.arg(1))
    call.runtime.call(Value(name=f"{target.name}.write", receiver=target), [origin])
    return target


def _open_archive(call: CodeCall) -> Value:
    return Value(call.arg(0, "name", "file").texts, ARCHIVE, fields={"buffer": call.option("fileobj") or call.arg(0)})


def _add_to_archive(call: CodeCall) -> None:
    added, buffer = contents(call, call.arg(0)), call.receiver.fields.get("buffer", Value())
    if buffer.constant:
        call.write(buffer, added, append=True)
    else:
        buffer.texts = holding([buffer, added]).texts


def _make_archive(call: CodeCall) -> Value:
    ending = {"zip": ".zip", "tar": ".tar"}.get(call.arg(1, "format").constant or "", ".tar.gz")
    archive = as_path(combine([call.arg(0, "base_name").texts, [ending]]))
    call.write(archive, contents(call, call.arg(2, "root_dir")))
    return archive


def _change_folder(call: CodeCall) -> None:
    call.scope.go_to(next(iter(call.paths(call.arg(0))), UNKNOWN))


def _expand_variables(call: CodeCall) -> Value:
    words = call.arg(0).texts
    return either([output_of(call.runtime.script.read(f'echo "{word}"', call.scope.child())) for word in words])


def _temporary_root(call: CodeCall) -> Value:
    return as_path([f"{call.scope.home}/AppData/Local/Temp" if paths.on_windows(call.scope.home) else "/tmp"])


def _parsed(call: CodeCall) -> Value:
    """`dotenv_values()` reads `.env` unless it is given a path."""
    return contents(call, call.arg(0) if call.args else text(".env"))


FUNCTIONS: dict[str, Handler] = {
    **each(f"{PATH} pathlib.PurePath pathlib.PosixPath pathlib.WindowsPath os.path.join", lambda c: joined(c.args)),
    **each(f"{PATH}.home os.homedir", lambda call: as_path([call.scope.home])),
    **each(f"{PATH}.cwd os.getcwd process.cwd Deno.cwd", lambda call: as_path([call.scope.cwd])),
    **each(f"os.path.abspath os.path.realpath fs.realpath {PATH}.resolve {PATH}.absolute", _mapped(Scope.resolve)),
    **each(f"os.path.expanduser {PATH}.expanduser", _mapped(Scope.with_home)),
    **each("os.path.basename path.basename", _mapped(lambda _, word: paths.name_of(word))),
    **each("os.path.dirname path.dirname", lambda call: parent(call.arg(0), call.scope)),
    **each("os.path.normpath os.path.relpath os.fspath path.normalize url.fileURLToPath", lambda call: call.arg(0)),
    **each("tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory Deno.makeTempDir", _temporary),
    **each("tempfile.gettempdir os.tmpdir", _temporary_root),
    **each("glob.glob glob.iglob glob glob.sync fs.glob fast-glob fast-glob.sync globby", _glob),
    **each("os.listdir fs.readdir", lambda _: Value(["*"], is_many=True)),
    **each(f"os.walk {PATH}.walk", _walk),
    **each("shutil.rmtree distutils.dir_util.remove_tree fs.remove rimraf rimraf.sync rimraf.rimraf", _delete_tree),
    **each("del del.delete", _delete_tree),
    **each("os.remove os.unlink fs.unlink fs.rm Deno.remove", _delete_file),
    **each(f"shutil.move os.rename os.replace fs.rename fs.move {PATH}.rename {PATH}.replace", _two_paths("mv")),
    **each("shutil.copy shutil.copy2 shutil.copyfile fs.copyFile fs.cp fs.copy", _two_paths("cp")),
    **each(f"os.chmod os.chown shutil.chown fs.chmod fs.chown {PATH}.chmod", _set_access),
    **each(f"open io.open codecs.open aiofiles.open fs.open fs.createWriteStream {PATH}.open", _open),
    **each("fs.readFile fs.createReadStream fs.openAsBlob fs.readJson Deno.readTextFile Bun.file", _read),
    **each("fs.writeFile fs.appendFile fs.outputFile Deno.writeTextFile Bun.write", _write_file),
    **each("shutil.copyfileobj stream.pipeline", _copy_stream),
    **each("tarfile.open zipfile.ZipFile", _open_archive),
    **each(f"{ARCHIVE}.add {ARCHIVE}.write", _add_to_archive),
    **each(f"{FILE}.write {FILE}.writelines", lambda call: call.write(call.receiver, call.arg(0), append=True)),
    **each("os.chdir process.chdir Deno.chdir contextlib.chdir", _change_folder),
    f"{PATH}.joinpath": lambda call: joined([call.receiver, *call.args]),
    f"{PATH}.with_name": _with_name,
    f"{PATH}.with_suffix": _with_suffix,
    f"{PATH}.as_posix": lambda call: call.receiver,
    "path.join": lambda call: joined(call.args, restarts=False),
    "path.resolve": lambda call: joined([text(call.scope.cwd), *call.args]),
    "os.path.expandvars": _expand_variables,
    "os.path.splitext": _split_ending,
    "os.scandir": lambda call: _below(call.arg(0) if call.args else text("."), text("*")),
    "tempfile.NamedTemporaryFile": _temporary_file,
    "tempfile.mkstemp": lambda call: Value(items=[Value(), _temporary(call)]),
    "fs.mkdtemp": lambda call: as_path(combine([call.arg(0).texts, ["0"]])),
    **each("os.truncate fs.truncate", _truncate),
    **each("getpass.getuser os.getlogin", lambda call: text(paths.name_of(call.scope.home))),
    "os.open": _open_descriptor,
    "fs.rmdir": _delete_folder,
    "fs.emptyDir": lambda call: _delete(call, joined([call.arg(0), text("*")]), recursive=True),
    "shutil.make_archive": _make_archive,
    "dotenv.dotenv_values": _parsed,
}
# Little but a path has these, so they count on an object of unknown type too.
METHODS: dict[str, Handler] = {
    **each("read_text read_bytes", _read),
    **each("write_text write_bytes", lambda call: call.write(call.receiver, call.arg(0))),
    "unlink": _unlink,
    "rmtree": lambda call: _delete(call, _subject(call), recursive=True),
    "iterdir": lambda call: _below(call.receiver, text("*")),
    "glob": lambda call: _below(call.receiver, call.arg(0)),
    "rglob": lambda call: _below(joined([call.receiver, text("**")]), call.arg(0)),
    "pipe": _copy_stream,
}
