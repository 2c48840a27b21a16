# SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause
#
# After a change, run scripts/gen-netlink. Never reuse a number.
name: rdmasock
# Only this level of the kernel's schema has per-op policies and uns-admin-perm.
protocol: genetlink-legacy
kernel-policy: per-op
uapi-header: rdmasock_netlink.h

doc: The state of rdmasock in the caller's network namespace.

definitions:
  -
    name: rules-max
    type: const
    value: 256
  -
    name: drains-max
    type: const
    value: 64
  -
    name: scopes-max
    type: const
    value: 64
  -
    name: rule-mode
    type: enum
    entries: [ "off", prefer, require ]
  -
    name: fault
    type: enum
    doc: Why a carrier ended. From lost-event on, what the watchdog can prove.
    entries: [ none, replaced, silent, disconnected, transport, device, stripe,
               other, lost-event, unsignalled, no-credits ]
  -
    name: transport
    type: enum
    doc: Of an RDMA port.
    entries: [ none, roce, infiniband, iwarp ]
  -
    name: bypass
    type: enum
    doc: |
      Why a stream between two addresses stays on TCP: the IP stack protects or
      steers its packets, their interface has no RDMA device, or none would leave.
    entries: [ none, protected, no-device, no-route ]
  -
    name: mode
    type: enum
    header: rdmasock.h
    entries: [ prefer, require ]
  -
    name: carrier
    type: enum
    header: rdmasock.h
    entries: [ anchor, rdma, local, tcp ]
  -
    name: reason
    type: enum
    header: rdmasock.h
    entries: [ none, brief, rule, no-link, no-rdma, plain-peer, bypass,
               unanswered, resources, kernel ]
  -
    name: lane-carrier
    type: enum
    scope: user
    doc: Numbered as carrier is. A lane is never on an anchor.
    entries: [ none, rdma, local, tcp ]
  -
    name: socket-type
    type: enum
    scope: user
    doc: SOCK_STREAM and SOCK_SEQPACKET.
    entries: [ { name: stream, value: 1 }, { name: message, value: 5 } ]
  -
    name: tcp-state
    type: enum
    scope: user
    doc: TCP_ESTABLISHED and the rest.
    value-start: 1
    entries: [ established, syn-sent, syn-recv, fin-wait1, fin-wait2, time-wait,
               close, close-wait, last-ack, listen, closing ]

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
  -
    name: lane
    doc: |
      One end of a lane, at one moment. Every attribute but the first is a u32,
      and is sent to the peer under its number, so new ones go last.
    attributes:
      -
        name: device
        type: string
        doc: The RDMA device. Never given for the peer's end.
      -
        name: id
        type: u32
        doc: The traffic class.
      -
        name: generation
        type: u32
        doc: Of the carrier, or of the last.
      -
        name: carrier
        type: u32
        enum: lane-carrier
      -
        name: ifindex
        type: u32
        doc: The interface by which an rdma carrier leaves.
      -
        name: flows
        type: u32
      -
        name: waiting
        type: u32
        doc: 1 if some flow has frames that are not yet in a batch.
      -
        name: tx-next
        type: u32
        doc: The sequence number of the next batch to be packed.
      -
        name: tx-sent
        type: u32
        doc: Of the next to be given to the carrier.
      -
        name: tx-acked
        type: u32
        doc: Of the first that the peer has not acknowledged.
      -
        name: rx-next
        type: u32
        doc: Of the next that is expected.
      -
        name: pulls
        type: u32
        doc: Queued or in flight.
      -
        name: progress
        type: u32
        doc: Changes when a batch is acknowledged, or a pull ends.
      -
        name: credits
        type: u32
        doc: SENDs that the peer has room for.
      -
        name: credits-owed
        type: u32
        doc: Receive buffers that the peer is yet to hear of.
      -
        name: ring
        type: u32
        doc: Receive buffers.
      -
        name: send-slots
        type: u32
        doc: The SENDs' share of the send queue.
      -
        name: posted
        type: u32
        doc: SENDs on this queue pair so far.
      -
        name: completed
        type: u32
        doc: Of those, how many are known to have left the queue.
      -
        name: unsignalled
        type: u32
        doc: Of the rest, how many no completion will account for.
      -
        name: lone-sends
        type: u32
        doc: Bare headers posted since the last batch, up to 8.
      -
        name: unreaped
        type: u32
        doc: |
          1 if completions are waiting and nothing is about to poll them. Some
          drivers, such as mlx5, never tell.
      -
        name: tx-window
        type: u32
        doc: Bytes that the peer has room for, on the first 1024 flows.
      -
        name: tx-shut
        type: u32
        doc: Those of them that have bytes to send, and no window.
      -
        name: rx-window
        type: u32
        doc: Bytes that this end has room for, on the same flows.
      -
        name: rx-shut
        type: u32
        doc: Those of them that have unread bytes, and no window.
      -
        name: silent-ms
        type: u32
        doc: Since the peer was last heard.
      -
        name: dial-failed-ms
        type: u32
        doc: |
          If the last connection attempt found devices at both ends and yet
          failed, the time since it began; else 0.
      -
        name: strikes
        type: u32
        doc: |
          Queue pairs in a row that failed under load before they had done much.
      -
        name: fault
        type: u32
        enum: fault
        doc: |
          In a past lane, why its carrier ended. Else what seems to hold it up
          now.
      -
        name: age-ms
        type: u32
        doc: Of a past lane.
  -
    name: path
    doc: What one of a host's addresses leads to. Laid out like a lane.
    attributes:
      -
        name: device
        type: string
        doc: The RDMA device. Never given for the peer's end.
      -
        name: transport
        type: u32
        enum: transport
        doc: none if no device serves the address.
      -
        name: active
        type: u32
        doc: 1 if the port is.
      -
        name: drained
        type: u32
        doc: 1 if the device is.
      -
        name: mtu
        type: u32
        doc: Of the interface.
      -
        name: bypass
        type: u32
        enum: bypass
        doc: For a stream between the same two addresses.
  -
    name: link
    attributes:
      -
        name: id
        type: u64
        display-hint: hex
        doc: Given only to a caller with CAP_NET_ADMIN.
      -
        name: pad
        type: pad
      -
        name: local
        type: flag
        doc: Both ends are this namespace.
      -
        name: path
        type: binary
        display-hint: ipv6
        multi-attr: true
        doc: The addresses that the peer gave, the hello's first.
      -
        name: name
        type: binary
        display-hint: ipv6
        multi-attr: true
        doc: Those that are proven to be the peer's.
      -
        name: scope
        type: u32
        doc: The interface of link-local ones.
      -
        name: lane
        type: nest
        nested-attributes: lane
      -
        name: past
        type: nest
        nested-attributes: lane
        doc: The lane as it was when it last lost a carrier.
      -
        name: tcp-only
        type: flag
        doc: Its path is protected or steered, so it never has RDMA.
      -
        name: bound-ifindex
        type: u32
        doc: The one interface that it keeps to, if it does.
  -
    name: peer
    attributes:
      -
        name: link
        type: u64
        display-hint: hex
        doc: The link's id.
      -
        name: address
        type: binary
        display-hint: ipv6
        doc: One of the link's paths or names.
        checks:
          exact-len: 16
      -
        name: here
        type: nest
        nested-attributes: path
      -
        name: there
        type: nest
        nested-attributes: path
      -
        name: lane
        type: nest
        nested-attributes: lane
        multi-attr: true
        doc: The peer's ends.
      -
        name: past
        type: nest
        nested-attributes: lane
        multi-attr: true
  -
    name: socket
    attributes:
      -
        name: type
        type: u32
        enum: socket-type
      -
        name: pad
        type: pad
      -
        name: state
        type: u32
        enum: tcp-state
        doc: Of a stream's anchor.
      -
        name: inode
        type: u64
        doc: 0 before accept(), and after close().
      -
        name: uid
        type: u32
      -
        name: local
        type: binary
        display-hint: ipv6
      -
        name: local-port
        type: u32
      -
        name: remote
        type: binary
        display-hint: ipv6
        doc: For a message socket, a congested destination, or else the latest.
      -
        name: remote-port
        type: u32
      -
        name: mode
        type: u32
        enum: mode
      -
        name: tx-carrier
        type: u32
        enum: carrier
        doc: Absent if nothing carries it.
      -
        name: rx-carrier
        type: u32
        enum: carrier
        doc: Likewise.
      -
        name: reason
        type: u32
        enum: reason
      -
        name: recv-queue
        type: u64
        doc: Unread bytes; for a listener, connections.
      -
        name: send-queue
        type: u64
      -
        name: bytes-sent
        type: u64
        doc: |
          For a message socket, on the flows that it has now, with 4 bytes more
          for each message.
      -
        name: bytes-read
        type: u64
        doc: Likewise.
      -
        name: tx-shut
        type: flag
        doc: Bytes are waiting for the other end's reader.
      -
        name: rx-shut
        type: flag
        doc: The other end has to wait for this one's.
  -
    name: drain
    attributes:
      -
        name: device
        type: string
        doc: Its name, which need not exist.
        checks:
          max-len: 63  # IB_DEVICE_NAME_MAX, less the NUL
      -
        name: drained
        type: flag
      -
        name: queue-pairs
        type: u32
        doc: Ours that are still on it, in any namespace.
  -
    name: route
    attributes:
      -
        name: local
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
      -
        name: remote
        type: binary
        display-hint: ipv6
        checks:
          exact-len: 16
      -
        name: scope
        type: u32
        doc: The interface of link-local addresses.
      -
        name: bypass
        type: u32
        enum: bypass
  -
    name: scope
    doc: The TCP sockets of the namespace, or of one cgroup there.
    attributes:
      -
        name: cgroup
        type: string
        doc: |
          Its path from the root of the unified hierarchy, such as /a/b. It need
          not exist. Absent or empty for the whole namespace.
        checks:
          max-len: 255
      -
        name: mode
        type: u32
        enum: mode
  -
    name: release
    attributes:
      -
        name: released
        type: flag
  -
    name: lend
    attributes:
      -
        name: fd
        type: u32
        doc: The caller's descriptor of a network namespace. Absent for all.
      -
        name: inode
        type: u32
        doc: Of that namespace's file. Absent for all.
      -
        name: lent
        type: flag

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
    -
      name: link-get
      doc: |
        Dump the links, one message for each lane. Addresses have IPv4 mapped
        into IPv6. Needs no privilege.
      attribute-set: link
      dump:
        reply:
          attributes: [ id, local, path, name, scope, lane, past, tcp-only,
                        bound-ifindex ]
    -
      name: socket-get
      doc: |
        Dump the streams that listen or are connected, and the message sockets
        that are bound. Needs no privilege.
      attribute-set: socket
      dump:
        reply:
          attributes: [ type, state, inode, uid, local, local-port, remote,
                        remote-port, mode, tx-carrier, rx-carrier, reason,
                        recv-queue, send-queue, bytes-sent, bytes-read, tx-shut,
                        rx-shut ]
    -
      name: peer-get
      doc: |
        Ask a link's peer for its side, over a new connection to its hello port.
        ENOLINK if either end has no such link; EOPNOTSUPP if the peer does not
        give reports.
      attribute-set: peer
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ link, address ]
        reply:
          attributes: [ here, there, lane, past ]
    -
      name: drain-get
      doc: Dump the host's drained devices. Needs no privilege.
      attribute-set: drain
      dump:
        reply:
          attributes: [ device, drained, queue-pairs ]
    -
      name: drain-set
      doc: |
        Stop using a device in every namespace, or without the flag, start
        again. Up to drains-max can be drained.
      attribute-set: drain
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ device, drained ]
    -
      name: route-get
      doc: |
        What this host would decide for a stream between two addresses, from a
        socket with no options. Needs no privilege.
      attribute-set: route
      do:
        request:
          attributes: [ local, remote, scope ]
        reply:
          attributes: [ bypass ]
    -
      name: scope-get
      doc: Dump the scopes that are enabled. Needs no privilege.
      attribute-set: scope
      dump:
        reply:
          attributes: [ cgroup, mode ]
    -
      name: scope-set
      doc: |
        Make streams of a scope's new TCP connections, or without a mode, stop
        that. Up to scopes-max can be enabled. With neither attribute, it stops
        them all.
      attribute-set: scope
      flags: [ uns-admin-perm ]
      do:
        request:
          attributes: [ cgroup, mode ]
    -
      name: release-get
      doc: Whether the host's streams are released. Needs no privilege.
      attribute-set: release
      do:
        reply:
          attributes: [ released ]
    -
      name: release-set
      doc: |
        Begin to make plain TCP sockets of the streams in every namespace, and
        make no new ones; or without the flag, make new ones again. It does not
        wait, and a stream that is made during the call needs another.
      attribute-set: release
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ released ]
    -
      name: lend-get
      doc: |
        Dump the choice for all namespaces, and then those for single ones. In any
        namespace but the host's, only whether that is lent. Needs no privilege.
      attribute-set: lend
      dump:
        reply:
          attributes: [ inode, lent ]
    -
      name: lend-set
      doc: |
        From the host's namespace: let another's streams use the host's links, or
        without the flag, stop that. A choice for all replaces every other.
      attribute-set: lend
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ fd, lent ]
