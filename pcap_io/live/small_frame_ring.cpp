#include "triode/pcap_io/live/small_frame_ring.hpp"

#include <sys/mman.h>

#include <atomic>

#include "triode/pcap_io/live/virtio_header.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {

SmallFrameRing::SmallFrameRing(const Descriptor& socket) {
  constexpr std::size_t block_size = 64U << 10U;  // a whole number of pages on any processor
  constexpr std::size_t size = slots * slot_size;
  const tpacket_req shape{.tp_block_size = block_size,
                          .tp_block_nr = size / block_size,
                          .tp_frame_size = slot_size,
                          .tp_frame_nr = slots};
  checked(set_option(socket, SOL_PACKET, PACKET_VERSION, int{TPACKET_V2}), "choose a ring");
  checked(set_option(socket, SOL_PACKET, PACKET_COPY_THRESH, 1), "queue large frames");
  checked(set_option(socket, SOL_PACKET, PACKET_RX_RING, shape), "make a ring");
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, socket.get(), 0);
  if (memory == MAP_FAILED) throw_system_error("map a ring");
  memory_ = {static_cast<std::uint8_t*>(memory), size};
}

SmallFrameRing::~SmallFrameRing() { ::munmap(memory_.data(), memory_.size()); }

tpacket2_hdr& SmallFrameRing::header(std::size_t position) const {
  return *reinterpret_cast<tpacket2_hdr*>(slot(position).data());
}

bool SmallFrameRing::is_filled(std::size_t position) const {
  const std::atomic_ref status{header(position).tp_status};
  return (status.load(std::memory_order_acquire) & TP_STATUS_USER) != 0;
}

const tpacket2_hdr* SmallFrameRing::oldest() const { return is_filled(0) ? &header() : nullptr; }

std::size_t SmallFrameRing::filled() const {
  std::size_t count = 0;
  while (count < slots && is_filled(count)) ++count;
  return count;
}

MutableBytes SmallFrameRing::contents() const {
  return slot().subspan(header().tp_mac - sizeof(VirtioHeader),
                        sizeof(VirtioHeader) + header().tp_snaplen);
}

void SmallFrameRing::release_oldest() {
  std::atomic_ref{header().tp_status}.store(TP_STATUS_KERNEL, std::memory_order_release);
  next_ = (next_ + 1) % slots;
}

}  // namespace triode
