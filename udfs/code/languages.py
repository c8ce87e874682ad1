"""A file's programming language, from its name and, where that is not enough, its first lines."""

import re

# Languages are named as GitHub's Linguist names them, and so as The Stack does. An entry that starts with a dot is
# an extension; any other is a whole file name.
_SOURCE = """
ABAP .abap; Ada .adb .ads; Agda .agda; AppleScript .applescript; Assembly .s .asm .nasm; Astro .astro; Awk .awk
Batchfile .bat .cmd; C .c .h; C# .cs .csx; C++ .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .inl .ipp .tcc .ino
Clojure .clj .cljs .cljc; CMake .cmake cmakelists.txt; COBOL .cob .cbl; CoffeeScript .coffee; Common Lisp .lisp .lsp
Crystal .cr; CSS .css; Cuda .cu .cuh; Cython .pyx .pxd .pxi; D .d; Dart .dart; Dockerfile .dockerfile dockerfile
Elixir .ex .exs; Elm .elm; Emacs Lisp .el; Erlang .erl .hrl; F# .fs .fsi .fsx; Fortran .f .for .f77 .f90 .f95 .f03
GDScript .gd; GLSL .glsl .vert .frag; Go .go; Go Module go.mod; GraphQL .graphql .gql; Haskell .hs .lhs; Haxe .hx
Groovy .groovy .gradle jenkinsfile; HCL .tf .hcl; HLSL .hlsl; Idris .idr; Java .java; JavaScript .js .mjs .cjs .jsx
Julia .jl; Kotlin .kt .kts; Lean .lean; Less .less; Lex .lex; LLVM .ll; Lua .lua; M4 .m4 configure.ac; MATLAB .m
Makefile .mk .mak makefile gnumakefile makefile.am makefile.in; Meson meson.build; Nim .nim; Nix .nix
Objective-C++ .mm; OCaml .ml .mli; OpenCL .cl; Pascal .pas .dpr; Perl .pl .pm; PHP .php .phtml
PowerShell .ps1 .psm1; Protocol Buffer .proto; PureScript .purs; Python .py .pyi .pyw; QML .qml; R .r; Racket .rkt
Raku .raku; Ruby .rb .rake .gemspec rakefile gemfile; Rust .rs; SAS .sas; Sass .sass; Scala .scala .sbt
Scheme .scm .ss; SCSS .scss; Shell .sh .bash .zsh .ksh .fish; Solidity .sol; SQL .sql; Standard ML .sml
Starlark .bzl .bazel; Stylus .styl; Svelte .svelte; Swift .swift; SystemVerilog .sv .svh; Tcl .tcl; Thrift .thrift
TOML .toml; TSX .tsx; TypeScript .ts .mts .cts; Vala .vala; Verilog .v; VHDL .vhd .vhdl; Vim Script .vim
Visual Basic .NET .vb; Vue .vue; WebAssembly .wat; XSLT .xsl .xslt; Yacc .y .yy; YAML .yaml .yml; Zig .zig
JSON package.json composer.json tsconfig.json package-lock.json
"""
# Outside a repository, these are data or pages, and have readers of their own.
_DATA = """
CSV .csv; TSV .tsv; Diff .diff .patch; Gettext Catalog .po .pot; HTML .html .htm .xhtml; INI .ini .cfg
Java Properties .properties; Jinja .jinja .j2; JSON .json .jsonl .ndjson; Jupyter Notebook .ipynb; SVG .svg
XML .xml .xsd .csproj .plist .xaml
"""
_PROSE = """
AsciiDoc .adoc; Markdown .md .markdown .mdx; Org .org; Pod .pod; reStructuredText .rst; TeX .tex .sty .bib
Text .txt .text readme authors contributors changelog changes news notice install todo
"""
_INTERPRETERS = {"sh": "Shell", "bash": "Shell", "dash": "Shell", "zsh": "Shell", "node": "JavaScript", "awk": "Awk"}
_INTERPRETERS |= {"python": "Python", "perl": "Perl", "ruby": "Ruby", "php": "PHP", "lua": "Lua", "Rscript": "R"}
_SHEBANG = re.compile(r"#! ?\S*/(?:env +(?:-S +)?)?([a-zA-Z]+)")
_OBJECTIVE_C = re.compile(r"^(?:@interface|@implementation|@protocol|#import)\b", re.MULTILINE)
# Languages that share an extension with the one in the table, and what gives them away.
_RIVALS = {
    ".h": {
        "Objective-C": _OBJECTIVE_C,
        "C++": re.compile(r"^ {0,8}(?:template ?<|namespace \w|class \w|#include <[a-z_]+>)|\bstd::", re.MULTILINE),
    },
    ".m": {"Objective-C": _OBJECTIVE_C},
    ".pl": {"Prolog": re.compile(r"^(?:[a-z]\w*\(.*\) ?)?:-", re.MULTILINE)},
    ".ts": {"XML": re.compile(r"\A<\?xml")},
    ".v": {"Coq": re.compile(r"^(?:Require|Theorem|Lemma|Proof)\b", re.MULTILINE)},
}
_HEAD_CHARACTERS = 2**14


def _table(entries: str) -> dict[str, str]:
    rows = (re.split(r" (?=\.?[a-z])", entry.strip()) for entry in re.split(r"[;\n]", entries.strip()))
    return {key: language for language, *keys in rows for key in keys}


_SOURCES = _table(_SOURCE)
_LANGUAGES = _table(_DATA) | _table(_PROSE) | _SOURCES
PROSE_LANGUAGES = frozenset(_table(_PROSE).values())


def _keys(path: str) -> tuple[str, str]:
    name = path.rpartition("/")[2].lower()
    return name, name[name.rfind(".") :] if "." in name else ""


def is_source_file(path: str) -> bool:
    """Whether a file is code wherever it lies."""
    name, extension = _keys(path)
    return extension in _SOURCES or name in _SOURCES


def language_of(path: str, text: str = "") -> str | None:
    name, extension = _keys(path)
    for rival, sign in _RIVALS.get(extension, {}).items():
        if sign.search(text, 0, _HEAD_CHARACTERS):
            return rival
    shebang = _SHEBANG.match(text, 0, 200)
    return _LANGUAGES.get(name) or _LANGUAGES.get(extension) or (_INTERPRETERS.get(shebang[1]) if shebang else None)
