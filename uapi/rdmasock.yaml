# SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause
name: rdmasock
protocol: genetlink
kernel-policy: per-op
uapi-header: rdmasock_netlink.h

doc: The state of rdmasock in the caller's network namespace.

definitions:
  -
    name: rules-max
    type: const
    value: 256
  -
    name: rule-mode
    type: enum
    entries: [ "off", prefer, require ]

attribute-sets:
  -
    name: counter
    attributes:
      -
        name: name
        type: string
        doc: Lower-case letters, digits and underscores.
      -
        name: value
        type: u64
      -
        name: gauge
        type: flag
        doc: The value is a present level, and can fall.
      -
        name: pad
        type: pad
  -
    name: rule
    attributes:
      -
        name: mode
        type: u8
        enum: rule-mode
      -
        name: prefix
        type: binary
        display-hint: ipv6
        doc: |
          Of the peer's address, with IPv4 mapped into IPv6. Without it the
          rule matches every peer.
        checks:
          exact-len: 16
      -
        name: prefix-len
        type: u8
        doc: In bits of the 16 bytes. It comes with prefix, or not at all.
        checks:
          max: 128
      -
        name: port-min
        type: u16
        doc: The first of the listening end's ports that match; 0 if absent.
      -
        name: port-max
        type: u16
        doc: The last; 65535 if absent.
  -
    name: rules
    attributes:
      -
        name: generation
        type: u32
        doc: Rises with each change.
      -
        name: rule
        type: nest
        nested-attributes: rule
        multi-attr: true
        doc: Up to rules-max of them. The first that matches decides.

operations:
  list:
    -
      name: counter-get
      doc: Dump the counters, one a message. Needs no privilege.
      attribute-set: counter
      dump:
        reply:
          attributes:
            - name
            - value
            - gauge
    -
      name: rules-get
      doc: Get the rules. Needs no privilege.
      attribute-set: rules
      do:
        reply: &rules
          attributes:
            - generation
            - rule
    -
      name: rules-set
      doc: |
        Replace all the rules at once, or on any error none. If a generation
        is given and is not the one in force, the error is ESTALE.
      attribute-set: rules
      flags: [ uns-admin-perm ]
      do:
        request: *rules
