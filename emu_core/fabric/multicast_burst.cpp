#include "triode/emu_core/fabric/multicast_burst.hpp"

#include <stdexcept>

namespace triode {

void MulticastBurst::address(std::span<const Recipient> recipients,
                             const MulticastDatagram& datagram) {
  recipients_.assign(recipients.begin(), recipients.end());
  from_ = datagram.from;
  ecn_ = datagram.ecn;
  datagram_size_ = datagram.size();
  capacity_ = segments_in_one_send(datagram_size_);
}

bool MulticastBurst::is_addressed_as(std::span<const Recipient> recipients,
                                     const MulticastDatagram& datagram) const {
  return datagram.size() == datagram_size_ && datagram.ecn == ecn_ && datagram.from == from_ &&
         std::ranges::equal(recipients, recipients_);
}

void MulticastBurst::add(const Frame& body) {
  // A port that the kernel had no room for still holds the last burst's bytes.
  if (!bodies_.can_be_filled()) bodies_ = pool_.payload(max_merged_payload);
  body.read(0, bodies_.bytes_to_fill().subspan(count_++ * datagram_size_, datagram_size_));
}

Frame MulticastBurst::frame_for(const Recipient& recipient) const {
  const MulticastDatagram all{
      .from = from_, .ecn = ecn_, .payload = bodies_.slice(0, count_ * datagram_size_)};
  return all.frame_for(recipient, pool_);
}

Segments MulticastBurst::segments_for(const Recipient& recipient) const {
  Frame merged = frame_for(recipient);
  merged.marks().joinable = false;
  const auto transport = TransportHeader::find(merged);
  if (!transport) throw std::logic_error{"a new datagram has no UDP header"};
  return {pool_, std::move(merged), *transport, datagram_size_};
}

}  // namespace triode
