#!/usr/bin/env python3
"""Writes a Rust file that uses every public item of the library, with the types that it has in this checkout.

    release/record_interface.py > tests/compatibility/library_VERSION.rs

As long as that file compiles, so does a program that was written against this version.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Json = Any
# rustdoc names the private module that defines an item, and a program can name only these.
FOREIGN = {
    "Arc": "std::sync", "BTreeMap": "std::collections", "BTreeSet": "std::collections", "HashMap": "std::collections",
    "Command": "std::process", "Date": "jiff::civil", "Duration": "std::time", "OsStr": "std::ffi", "OsString": "std::ffi",
    "Path": "std::path", "PathBuf": "std::path", "Range": "std::ops", "Read": "std::io", "Write": "std::io",
    "TimeZone": "jiff::tz", "ZonedDateTime": "jiff", "Debug": "std::fmt", "Display": "std::fmt", "Hash": "std::hash",
    "Serialize": "serde", "Deserialize": "serde", "Sum": "std::iter", "AddAssign": "std::ops", "Result": "std::result",
}
LEFT_OUT_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin", "Unpin", "UnwindSafe", "RefUnwindSafe", "Drop", "Deserialize"}


class Library:
    def __init__(self, documentation: Json) -> None:
        self.index: dict[str, Json] = documentation["index"]
        self.defined_at: dict[str, Json] = documentation["paths"]
        self.items = sorted(self.below(self.index[str(documentation["root"])], "petasos"), key=lambda it: it[0])
        self.paths = {item["id"]: path for path, item in self.items}
        self.own_type = ""

    def below(self, module: Json, path: str) -> Iterator[tuple[str, Json]]:
        for item in self.each(module["inner"]["module"]["items"]):
            name = item["name"]
            if "use" in item["inner"]:
                name, item = item["inner"]["use"]["name"], self.index[str(item["inner"]["use"]["id"])]
            if "module" in item["inner"]:
                yield from self.below(item, f"{path}::{name}")
            else:
                yield f"{path}::{name}", item

    def each(self, ids: list[int | None]) -> list[Json]:
        return [self.index[str(it)] for it in ids if it is not None]

    def path(self, path: Json) -> str:
        defined_at = self.defined_at.get(str(path["id"]), {}).get("path", [path["path"]])
        name = defined_at[-1]
        if name == "Error":
            foreign = "std::io::Error" if "io" in defined_at else "std::error::Error"
        else:
            foreign = f"{FOREIGN[name]}::{name}" if name in FOREIGN else name
        return self.paths.get(path["id"], foreign) + self.arguments(path["args"])

    def arguments(self, arguments: Json) -> str:
        match arguments:
            case {"parenthesized": {"inputs": inputs, "output": output}}:
                return f"({self.types(inputs)})" + self.returns(output)
            case {"angle_bracketed": {"args": given, "constraints": constraints}}:
                parts = [self.type(it["type"]) if "type" in it else self.lifetime(it["lifetime"]) for it in given]
                parts += [f"{it['name']} = {self.type(it['binding']['equality']['type'])}" for it in constraints]
                return f"<{', '.join(parts)}>" if parts else ""
        return ""

    def lifetime(self, name: str) -> str:
        return name if name == "'static" else "'_"

    def types(self, types: list[Json]) -> str:
        return ", ".join(map(self.type, types))

    def returns(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(self.path(it["trait_bound"]["trait"]) for it in bounds if "trait_bound" in it)

    def type(self, described: Json) -> str:
        match described:
            case {"primitive": str(name)} | {"generic": str(name)}:
                return self.own_type if name == "Self" else name
            case {"resolved_path": path}:
                return self.path(path)
            case {"borrowed_ref": {"lifetime": lifetime, "is_mutable": is_mutable, "type": target}}:
                static, mutable = "'static " * (lifetime == "'static"), "mut " * is_mutable
                return f"&{static}{mutable}{self.type(target)}"
            case {"slice": item}:
                return f"[{self.type(item)}]"
            case {"array": {"type": item, "len": length}}:
                return f"[{self.type(item)}; {length}]"
            case {"tuple": items}:
                return f"({self.types(items)})"
            case {"dyn_trait": {"traits": traits}}:
                return "dyn " + " + ".join(self.path(it["trait"]) for it in traits)
            case {"impl_trait": bounds}:
                return "impl " + self.bounds(bounds)
        raise ValueError(f"this kind of type is not known: {described}")

    def function(self, path: str, function: Json, outer: list[Json]) -> str:
        inputs, output = [it for _, it in function["sig"]["inputs"]], function["sig"]["output"]
        parameters = ", ".join(f"a{at}: {self.type(it)}" for at, it in enumerate(inputs))
        call = f"{path}({', '.join(f'a{at}' for at in range(len(inputs)))})"
        # A type that is only known by its traits cannot be written in a `let`.
        answer = "_" if output and "impl_trait" in output else self.type(output or {"tuple": []})
        generics = self.generics(outer + function["generics"]["params"])
        return f"fn f{generics}({parameters}) {{ let _: {answer} = {call}; }}"

    def generics(self, parameters: list[Json]) -> str:
        named = [it for it in parameters if not it["kind"].get("type", {"is_synthetic": True})["is_synthetic"]]
        parts = [f"{it['name']}: {self.bounds(it['kind']['type']['bounds'])}".rstrip(": ") for it in named]
        return f"<{', '.join(parts)}>" if parts else ""

    def pattern(self, path: str, item: Json, shape: Json) -> str:
        """Binds every field, and is as complete as a program was allowed to make it."""
        ids = shape["tuple"] if "tuple" in shape else next(iter(shape.values()))["fields"] if isinstance(shape, dict) else []
        fields = [(it["name"], self.type(it["inner"]["struct_field"])) for it in self.each(ids)]
        is_open = "non_exhaustive" in item["attrs"] or None in ids or '"has_stripped_fields": true' in json.dumps(shape)
        bound = ", ".join([f"{name}: f_{name}" for name, _ in fields] + [".."] * is_open)
        checks = "".join(f"let _: &{kind} = f_{name}; " for name, kind in fields)
        return f"{path} {{ {bound} }} => {{ {checks}}}"

    def data_type(self, path: str, item: Json, inner: Json) -> Iterator[str]:
        parameters = inner["generics"]["params"]
        names = ["'_" if "lifetime" in it["kind"] else it["name"] for it in parameters]
        self.own_type = path + (f"<{', '.join(names)}>" if names else "")
        if "variants" in inner:
            arms = [self.pattern(f"{path}::{it['name']}", it, it["inner"]["variant"]["kind"]) for it in self.each(inner["variants"])]
            arms += ["_ => {}"] * ("non_exhaustive" in item["attrs"])
        else:
            arms = [self.pattern(path, item, inner["kind"])]
        yield f"fn f{self.generics(parameters)}(it: &{self.own_type}) {{ match it {{ {' '.join(arms)} }} }}"
        traits = set()
        for block in (it["inner"]["impl"] for it in self.each(inner["impls"])):
            if block["trait"] is None:
                for member in self.each(block["items"]):
                    yield from self.uses(f"{path}::{member['name']}", member, parameters)
            elif not block["blanket_impl"] and not block["is_negative"] and block["for"].get("resolved_path", {}).get("id") == item["id"]:
                traits.add(self.path(block["trait"]))
        concrete = self.own_type.replace("<T>", "<u64>").replace("'_", "'static")
        wanted = sorted(it.replace("<T>", "<u64>") for it in traits if it.split("<")[0].split("::")[-1] not in LEFT_OUT_TRAITS)
        yield f"fn f() where {concrete}: {' + '.join(wanted or ['Sized'])} {{}}"

    def uses(self, path: str, item: Json, outer: list[Json]) -> Iterator[str]:
        match item["inner"]:
            case {"function": function}:
                yield self.function(path, function, outer)
            case {"constant": {"type": kind}} | {"assoc_const": {"type": kind}}:
                yield f"const _: {self.type(kind)} = {path};"
            case {"struct": inner} | {"enum": inner}:
                yield from self.data_type(path, item, inner)
            case _:
                yield f"use {path};"


def documentation() -> Json:
    if len(sys.argv) > 1:
        with open(sys.argv[1], encoding="utf-8") as given:
            return json.load(given)
    # The format is not stable yet, which this variable overrides.
    command = ["cargo", "rustdoc", "--lib", "--target-dir", "target/interface", "--", "-Zunstable-options", "--output-format=json"]
    subprocess.run(command, env={**os.environ, "RUSTC_BOOTSTRAP": "1"}, check=True)
    with open("target/interface/doc/petasos.json", encoding="utf-8") as made:
        return json.load(made)


def main() -> None:
    described = documentation()
    library = Library(described)
    print(f"//! Every public item of petasos {described['crate_version']}, as `release/record_interface.py` recorded it. Do not edit.\n")
    for path, item in library.items:
        for use in library.uses(path, item, []):
            print(f"const _: () = {{ {use} }};")


if __name__ == "__main__":
    main()
