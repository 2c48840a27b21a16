#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: netlink_gen.py SPEC SCHEMA_DIR OUT_DIR

Checks the netlink spec against the kernel's schema, and writes unformatted C
for gen-netlink. It knows only as much of the schema as the spec uses.

The kernel's ynl-gen-c.py cannot do this. It takes only specs under
BSD-3-Clause, its per-op tables need a request in every operation, and its
split tables need Linux 6.2.
"""

import sys
from pathlib import Path
from typing import Any, NoReturn

import jsonschema
import yaml

Node = dict[str, Any]

LICENCE = "GPL-2.0 OR BSD-2-Clause"
UAPI_LICENCE = "(GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause"
NOTICE = "/* Generated from rdmasock.yaml by gen-netlink. Do not edit. */"
INTEGERS = ("u8", "u16", "u32", "u64")

# The tool has parsers of its own for these sets.
TOOL_SKIPS_SETS = ("counter", "rule", "rules")
# The tool lists only drained devices, so its JSON leaves the flag out.
TOOL_SKIPS_ATTRS = (("drain", "drained"),)


def unsupported(node: Node) -> NoReturn:
    sys.exit(f"netlink_gen.py: cannot generate code for {node}")


def lower(name: str) -> str:
    return name.replace("-", "_")


def constant(*parts: str) -> str:
    return lower("_".join(("rdmasock", *parts))).upper()


def block(opening: str, lines: list[str]) -> str:
    return "\n".join([opening + " {", *lines, "};"])


def c_source(*paragraphs: str) -> str:
    top = f"// SPDX-License-Identifier: {LICENCE}\n{NOTICE}"
    return "\n\n".join([top, *paragraphs]) + "\n"


def c_header(licence: str, guard: str, *paragraphs: str) -> str:
    top = (f"/* SPDX-License-Identifier: {licence} */\n{NOTICE}\n"
           f"#ifndef {guard}\n#define {guard}")
    return "\n\n".join([top, *paragraphs, f"#endif /* {guard} */"]) + "\n"


def by_name(nodes: list[Node]) -> dict[str, Node]:
    return {node["name"]: node for node in nodes}


def numbered(entries: list[Any], value: int) -> dict[str, int]:
    """An entry with no value of its own follows the one before."""
    values = {}
    for entry in entries:
        node = {"name": entry} if isinstance(entry, str) else entry
        value = node.get("value", value)
        values[node["name"]] = value
        value += 1
    return values


class Spec:
    def __init__(self, root: Node) -> None:
        self.name: str = root["name"]
        self.version: int = root.get("version", 1)
        self.definitions = by_name(root["definitions"])
        self.sets = {node["name"]: by_name(node["attributes"])
                     for node in root["attribute-sets"]}
        self.ops: list[Node] = root["operations"]["list"]

    def enum(self, name: str) -> dict[str, int]:
        node = self.definitions[name]
        return numbered(node["entries"], node.get("value-start", 0))

    def enum_value(self, name: str, entry: str) -> str:
        """An enum of the user's scope has no names in C."""
        if self.definitions[name].get("scope") == "user":
            return str(self.enum(name)[entry])
        return constant(name, entry)

    def attrs(self, op: Node, direction: str) -> list[Node]:
        """Those of an operation's request or reply, in the set's order."""
        attrs = self.sets[op["attribute-set"]]
        names = {name for mode in ("do", "dump")
                 for name in op.get(mode, {}).get(direction, {})
                 .get("attributes", [])}
        if names - attrs.keys():
            unsupported(op)
        return [attr for name, attr in attrs.items() if name in names]

    def nested_sets(self, attrs: list[Node]) -> list[str]:
        """The sets that attrs lead to, each after those that it nests."""
        names = []
        for attr in attrs:
            if name := attr.get("nested-attributes"):
                names += self.nested_sets(list(self.sets[name].values()))
                names.append(name)
        return list(dict.fromkeys(names))

    def sets_nested_in(self, direction: str) -> list[str]:
        return self.nested_sets([attr for op in self.ops
                                 for attr in self.attrs(op, direction)])


def enumerators(values: dict[str, int], *prefix: str) -> list[str]:
    lines, expected = [], 0
    for name, value in values.items():
        initializer = "" if value == expected else f" = {value}"
        lines.append(f"{constant(*prefix, name)}{initializer},")
        expected = value + 1
    return lines


def enum_with_max(nodes: list[Node], *prefix: str) -> str:
    last = constant(*prefix, "max")
    return block("enum", [*enumerators(numbered(nodes, 1), *prefix), "",
                          f"__{last},", f"{last} = (__{last} - 1)"])


def uapi(spec: Spec) -> str:
    defines, enums = [], []
    for name, node in spec.definitions.items():
        if "header" in node or node.get("scope") == "user":
            continue
        if node["type"] == "const":
            defines.append(f"#define {constant(name)} {node['value']}")
        elif node["type"] == "enum":
            enums.append(block(f"enum {constant(name).lower()}",
                               enumerators(spec.enum(name), name)))
        else:
            unsupported(node)
    return c_header(
        UAPI_LICENCE, "_UAPI_RDMASOCK_NETLINK_H",
        f'#define RDMASOCK_FAMILY_NAME "{spec.name}"\n'
        f"#define RDMASOCK_FAMILY_VERSION {spec.version}",
        "\n".join(defines), *enums,
        *(enum_with_max(list(attrs.values()), "a", name)
          for name, attrs in spec.sets.items()),
        enum_with_max(spec.ops, "cmd"))


def attr_policy(spec: Spec, attr: Node) -> str:
    """Refuses a check that it cannot express, so that none is lost."""
    kind, checks = attr["type"], attr.get("checks", {})
    nla_type = f"NLA_{kind.upper()}"
    if "enum" in attr:
        values = spec.enum(attr["enum"])
        if checks or list(values.values()) != list(range(len(values))):
            unsupported(attr)
        checks = {"max": spec.enum_value(attr["enum"], list(values)[-1])}

    match kind, list(checks):
        case "nest", []:
            nested = lower(attr["nested-attributes"])
            return f"NLA_POLICY_NESTED(rs_{nested}_policy)"
        case "binary", ["exact-len"]:
            return f"NLA_POLICY_EXACT_LEN({checks['exact-len']})"
        case "string", ["max-len"]:
            return f"{{ .type = NLA_NUL_STRING, .len = {checks['max-len']} }}"
        case _, ["max"] if kind in INTEGERS:
            return f"NLA_POLICY_MAX({nla_type}, {checks['max']})"
        case _, [] if kind in (*INTEGERS, "flag"):
            return f"{{ .type = {nla_type} }}"
    unsupported(attr)


def policy(spec: Spec, opening: str, set_name: str, attrs: list[Node]) -> str:
    return block(f"{opening} =", [
        f"[{constant('a', set_name, attr['name'])}] = "
        f"{attr_policy(spec, attr)}," for attr in attrs])


def nested_policy_declaration(set_name: str) -> str:
    return (f"const struct nla_policy rs_{lower(set_name)}_policy"
            f"[{constant('a', set_name, 'max')} + 1]")


def op_policy_name(op: Node) -> str:
    return f"rs_{lower(op['name'])}_policy"


def doit(op: Node) -> str:
    return f"rs_{lower(op['name'])}"


def dumpit(op: Node) -> str:
    return f"rs_{lower(op['name']).removesuffix('_get')}_dump"


def op_entry(spec: Spec, op: Node) -> str:
    members = {"cmd": constant("cmd", op["name"])}
    if "do" in op:
        members["doit"] = doit(op)
    if "dump" in op:
        members["dumpit"] = dumpit(op)
    if spec.attrs(op, "request"):
        members["policy"] = op_policy_name(op)
        members["maxattr"] = f"ARRAY_SIZE({op_policy_name(op)}) - 1"
    if "flags" in op:
        members["flags"] = " | ".join(f"GENL_{lower(flag).upper()}"
                                      for flag in op["flags"])
    lines = [f"\t\t.{name} = {value}," for name, value in members.items()]
    return "\n".join(["\t{", *lines, "\t},"])


def module_header(spec: Spec) -> str:
    handlers = []
    for op in spec.ops:
        if "do" in op:
            handlers.append(f"int {doit(op)}(struct sk_buff *request, "
                            "struct genl_info *info);")
        if "dump" in op:
            handlers.append(f"int {dumpit(op)}(struct sk_buff *skb, "
                            "struct netlink_callback *cb);")
    return c_header(
        LICENCE, "_RS_NETLINK_GEN_H",
        "#include <net/genetlink.h>\n#include <rdmasock_netlink.h>",
        "extern struct genl_family rs_genl_family;",
        *(f"extern {nested_policy_declaration(name)};"
          for name in spec.sets_nested_in("request")),
        "\n".join(handlers))


def module_source(spec: Spec) -> str:
    policies = [policy(spec, nested_policy_declaration(name), name,
                       list(spec.sets[name].values()))
                for name in spec.sets_nested_in("request")]
    for op in spec.ops:
        if attrs := spec.attrs(op, "request"):
            opening = f"static const struct nla_policy {op_policy_name(op)}[]"
            policies.append(policy(spec, opening, op["attribute-set"], attrs))
    return c_source(
        "#include <rdmasock.h>", '#include "netlink/gen.h"', *policies,
        block("static const struct genl_ops rs_genl_ops[] =",
              [op_entry(spec, op) for op in spec.ops]),
        block("struct genl_family rs_genl_family __ro_after_init =", [
            ".name = RDMASOCK_FAMILY_NAME,",
            ".version = RDMASOCK_FAMILY_VERSION,",
            ".netnsok = true,",
            ".parallel_ops = true,",
            ".module = THIS_MODULE,",
            ".ops = rs_genl_ops,",
            ".n_ops = ARRAY_SIZE(rs_genl_ops),"]))


def field_kind(attr: Node) -> str | None:
    """None for a number, which is the default."""
    match attr["type"], attr.get("display-hint"):
        case "u32" | "u64", None:
            return None
        case "u64", "hex":
            return "FIELD_ID"
        case "flag", None:
            return "FIELD_FLAG"
        case "string", None:
            return "FIELD_TEXT"
        case "binary", "ipv6":
            return "FIELD_ADDRESS"
        case "nest", None:
            return "FIELD_NEST"
    unsupported(attr)


def field(set_name: str, attr: Node) -> str:
    # In JSON, an attribute that repeats is a list with a plural name.
    plural = "s" if attr.get("multi-attr") else ""
    members = [f'.name = "{lower(attr["name"])}{plural}"']
    if kind := field_kind(attr):
        members.append(f".kind = {kind}")
    if plural:
        members.append(".repeats = true")
    if "enum" in attr:
        names = f"{lower(attr['enum'])}_names"
        members += [f".enum_names = {names}",
                    f".nr_enum_names = COUNT({names})"]
    if "nested-attributes" in attr:
        members.append(f".nested = &{lower(attr['nested-attributes'])}_schema")
    index = constant("a", set_name, attr["name"])
    return f"[{index}] = {{ {', '.join(members)} }},"


def tool(spec: Spec) -> str:
    nested = spec.sets_nested_in("reply")
    tables = {name: list(spec.sets[name].values()) for name in nested}
    for op in spec.ops:
        attrs = tables.setdefault(op["attribute-set"], [])
        attrs += [attr for attr in spec.attrs(op, "reply")
                  if attr not in attrs]

    enums, paragraphs = [], []
    for name, attrs in tables.items():
        if name in TOOL_SKIPS_SETS:
            continue
        enums += [attr["enum"] for attr in attrs if "enum" in attr]
        fields = f"{lower(name)}_fields"
        paragraphs += [
            block(f"static const struct field {fields}[] =", [
                field(name, attr) for attr in attrs
                if (name, attr["name"]) not in TOOL_SKIPS_ATTRS]),
            ("static " if name in nested else "") +
            f"const struct schema {lower(name)}_schema = "
            f"{{ {fields}, COUNT({fields}) }};"]
    return c_source(
        '#include "rdmasock.h"\n#include "rdmasock_netlink.h"\n'
        '#include "schema.h"',
        "#define COUNT(array) (sizeof(array) / sizeof(*(array)))",
        *(block(f"static const char *const {lower(name)}_names[] =",
                [f'[{spec.enum_value(name, entry)}] = "{lower(entry)}",'
                 for entry in spec.enum(name)])
          for name in dict.fromkeys(enums)),
        *paragraphs)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    spec_path, schema_dir, out_dir = map(Path, sys.argv[1:])
    root = yaml.safe_load(spec_path.read_text())
    schema = yaml.safe_load(
        (schema_dir / f"{root['protocol']}.yaml").read_text())
    for error in jsonschema.Draft7Validator(schema).iter_errors(root):
        sys.exit(f"{spec_path}: {error.json_path}: {error.message}")

    spec = Spec(root)
    for output in uapi, module_header, module_source, tool:
        (out_dir / output.__name__).write_text(output(spec))


if __name__ == "__main__":
    main()
