#include "triode/node/switch/emulated_port.hpp"

#include "triode/emu_core/net/segments.hpp"

namespace triode {
namespace {

constexpr DropReason port_is_down{"link_down"};

bool fits(const Frame& frame, const std::optional<std::size_t>& mtu) {
  const std::size_t size = frame.size() + frame.marks().bytes_cut;
  if (!mtu || size <= *mtu + EthernetView::untagged_size) return true;
  std::array<std::uint8_t, EthernetView::max_size> start{};
  const auto ethernet = EthernetView::parse(frame.read_start(start));
  return !ethernet || size - ethernet->header_size() <= *mtu;
}

}  // namespace

EmulatedPort::EmulatedPort(const Context& context, Port port, PortConfig config, std::string source)
    : clock_{context.clock},
      core_{context.core},
      frames_{context.frames},
      queue_{context.queue},
      observer_{context.observer},
      port_{port},
      source_{std::move(source)},
      seed_{context.seed},
      marks_ecn_{context.marks_ecn},
      config_{std::move(config)} {
  lay_link(Direction::in);
  lay_link(Direction::out);
}

// A link that is no longer wanted stays, as an ideal one, since frames may be on it.
void EmulatedPort::lay_link(Direction direction) {
  const bool is_inbound = direction == Direction::in;
  std::optional<Link>& link = is_inbound ? inbound_ : outbound_;
  LinkSettings settings = config_.shapes(direction) ? config_.link : LinkSettings{};
  if (is_inbound) settings.queue = config_.inbound_queue.value_or(settings.queue);
  if (!marks_ecn_) settings.ecn_threshold = EcnMarker::never;
  if (link) {
    link->change(settings);
  } else if (!settings.is_ideal()) {
    // Each has a sequence of its own, so that one's traffic does not change another's losses.
    std::seed_seq seed{seed_, seed_ >> 32U, std::uint64_t{port_.value()},
                       static_cast<std::uint64_t>(direction)};
    const Link::FarEnd the_switch{[this](Frame frame) { hand_to_switch(std::move(frame)); },
                                  [this] { end_batch(); }};
    const Link::FarEnd the_device{[this](Frame frame) { hand_to_device(std::move(frame)); },
                                  [this] { flush(); }};
    link.emplace(clock_, settings, seed, is_inbound ? the_switch : the_device);
  }
}

void EmulatedPort::reconfigure(const PortConfig& config) {
  const bool was_up = std::exchange(config_, config).is_up;
  lay_link(Direction::in);
  lay_link(Direction::out);
  if (!config.is_up) cut_links(port_is_down);
  if (config.is_up != was_up && is_device_up_) report_link();
}

void EmulatedPort::unplug() {
  cut_links(port_is_down);
  if (is_up()) change_link(false);
  is_device_up_ = false;
  tally() = totals();
  device_ = nullptr;
}

void EmulatedPort::replug(PortDevice& device, const PortConfig& config, std::string source) {
  is_device_up_ = false;
  source_ = std::move(source);
  reconfigure(config);
  plug(device);
}

std::optional<std::size_t> EmulatedPort::mtu() const {
  const auto devices = is_plugged() ? device_->mtu() : std::nullopt;
  if (config_.mtu && devices) return std::min(config_.mtu, devices);
  return config_.mtu ? config_.mtu : devices;
}

// A link must see what a wire would, or one loss would take a whole merged frame.
std::vector<Frame> EmulatedPort::tcp_segments_in(const Frame& frame) const {
  const auto limit = mtu();
  if (!limit) return {};
  if (fits(frame, limit) && frame.marks().segment_size == 0) return {};
  const auto transport = TransportHeader::find(frame);
  const auto size = transport ? tcp_segment_size(frame, *transport, *limit) : std::nullopt;
  if (!transport || !size) return {};
  return Segments{frames_, frame.copy(), *transport, *size}.take_all();
}

std::size_t EmulatedPort::datagram_size_in(const Frame& frame) {
  try {
    const auto current = being_cut_.hold(&frame);
    return core_.datagram_size_in(frame);
  } catch (...) {
    return 0;
  }
}

std::vector<Frame> EmulatedPort::datagrams_in(const Frame& frame) {
  try {
    const auto current = being_cut_.hold(&frame);
    auto datagrams = core_.datagrams_in(frame);
    return datagrams ? datagrams->take_all() : std::vector<Frame>{};
  } catch (...) {
    return {};  // the program will throw again for dispatch, which accounts for it
  }
}

Refused EmulatedPort::send(Frame frame) {
  if (!config_.is_up) return count(port_is_down);
  if (!outbound_ && !config_.mtu) return hand_to_device(std::move(frame));
  if (frame.marks().segment_size == 0 &&
      (is_unlimited_ || (fits(frame, config_.mtu) && fits(frame, device_->mtu())))) {
    return send_what_fits(std::move(frame));
  }
  std::vector<Frame> segments = tcp_segments_in(frame);
  if (segments.empty()) return send_whole(std::move(frame));

  Refused refusal = DropReason{"queue_full"};
  for (Frame& segment : segments) {
    const auto outcome = send_whole(std::move(segment));
    if (refusal) refusal = outcome;
  }
  return refusal;
}

bool EmulatedPort::takes_merged(std::size_t packet_size) const {
  return config_.is_up && !outbound_ && observer_ == nullptr &&
         packet_size <= config_.mtu.value_or(packet_size) && device_->takes_merged(packet_size);
}

Refused EmulatedPort::send_merged(Segments datagrams) {
  const std::size_t size = datagrams.bytes();
  const Refused refusal = device_->send_merged(std::move(datagrams));
  if (!refusal) bytes_out_ += size;
  return refusal;
}

Refused EmulatedPort::send_whole(Frame&& frame) {
  if (!fits(frame, config_.mtu)) return count(DropReason{"too_big"});
  // What the device will refuse goes to it now, while the ledger can still hear of it.
  if (!fits(frame, device_->mtu())) return hand_to_device(std::move(frame));
  return send_what_fits(std::move(frame));
}

Refused EmulatedPort::send_what_fits(Frame&& frame) {
  return outbound_ ? count(outbound_->send(std::move(frame))) : hand_to_device(std::move(frame));
}

Refused EmulatedPort::count(Refused refusal) {
  if (refusal) tally().dropped_out.add(*refusal);
  return refusal;
}

Refused EmulatedPort::hand_to_device(Frame&& frame) {
  const std::size_t size = frame.size();
  Refused refusal;
  if (observer_ == nullptr) {
    refusal = device_->send(std::move(frame));
  } else {
    refusal = device_->send(frame.copy());
    if (!refusal) observer_->observe(port_, Direction::out, frame);
  }
  if (!refusal) bytes_out_ += size;
  return refusal;
}

void EmulatedPort::flush() {
  if (observer_ != nullptr) observer_->flush();
  if (is_plugged()) device_->flush();
}

void EmulatedPort::receive(Port /*port*/, Frame frame) {
  if (!config_.is_up) {
    refuse(port_, port_is_down);
    return;
  }
  if (!inbound_) {
    arrive(std::move(frame));
    return;
  }
  const auto send_in = [this, &link = *inbound_](Frame piece) {
    if (const auto refusal = link.send(std::move(piece))) refuse(port_, *refusal);
  };
  std::vector<Frame> pieces = datagrams_in(frame);
  if (pieces.empty()) pieces = tcp_segments_in(frame);
  if (pieces.empty()) send_in(std::move(frame));
  for (Frame& piece : pieces) send_in(std::move(piece));
}

void EmulatedPort::receive_merged(Port port, Segments datagrams) {
  if (!config_.is_up || inbound_ || observer_ != nullptr || queue_ != nullptr) {
    while (!datagrams.empty()) receive(port, datagrams.take());
    return;
  }
  bytes_in_ += datagrams.bytes();
  core_.ingress().receive_merged(port_, std::move(datagrams));
}

void EmulatedPort::arrive(Frame&& frame) {
  if (observer_ == nullptr && queue_ == nullptr) {
    bytes_in_ += frame.size();
    core_.ingress().receive(port_, std::move(frame));
    return;
  }
  std::vector<Frame> datagrams = datagrams_in(frame);
  if (datagrams.empty()) hand_to_switch(std::move(frame));
  for (Frame& datagram : datagrams) hand_to_switch(std::move(datagram));
}

void EmulatedPort::hand_to_switch(Frame&& frame) {
  bytes_in_ += frame.size();
  if (observer_ != nullptr) observer_->observe(port_, Direction::in, frame);
  if (queue_ != nullptr && queue_->accepts(frame)) {
    queue_->receive(port_, std::move(frame));
  } else {
    core_.ingress().receive(port_, std::move(frame));
  }
}

void EmulatedPort::end_batch() {
  core_.ingress().end_batch();
  if (observer_ != nullptr) observer_->flush();
}

void EmulatedPort::change_link(bool is_up) {
  if (std::exchange(is_device_up_, is_up) != is_up && config_.is_up) report_link();
}

void EmulatedPort::report_link() {
  if (observer_ != nullptr) observer_->observe_link(port_, is_up());
  core_.change_link(port_, is_up());
}

void EmulatedPort::cut_links(DropReason reason) {
  for (std::size_t left = inbound_ ? inbound_->cut() : 0; left > 0; --left) refuse(port_, reason);
  if (const std::size_t unsent = outbound_ ? outbound_->cut() : 0; unsent > 0) {
    tally().dropped_out.add(reason, unsent);
  }
}

std::optional<Time> EmulatedPort::last_arrival(Direction direction) const {
  const std::optional<Link>& way = link(direction);
  return way ? way->last_arrival() : std::nullopt;
}

DeviceCounters EmulatedPort::totals() const {
  DeviceCounters all = is_plugged() ? device_->counters() : DeviceCounters{};
  all.frames_out += counters().frames_out;
  all.kernel_drops += counters().kernel_drops;
  all.dropped_out.add(counters().dropped_out);
  return all;
}

}  // namespace triode
