# SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause
name: rdmasock
protocol: genetlink
kernel-policy: per-op
uapi-header: rdmasock_netlink.h

doc: The state of rdmasock in the caller's network namespace.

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
