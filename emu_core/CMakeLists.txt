triode_folder(emu_core
  SUBFOLDERS . time net memory fabric options
  USES hwy::hwy
  PUBLIC_HEADERS
    fabric/multicast.hpp fabric/port.hpp options/options.hpp id.hpp memory/value_type.hpp net/address.hpp
    net/bytes.hpp net/checksum.hpp net/datagram.hpp net/frame.hpp net/headers.hpp pinned.hpp
    time/units.hpp keyed_rng.hpp measures.hpp net/ipv6.hpp net/tcp.hpp stamp.hpp
    # These are internal, but public ones include them.
    memory/array_store.hpp memory/hash_store.hpp memory/payload_store.hpp memory/store.hpp
    memory/sum_store.hpp)
