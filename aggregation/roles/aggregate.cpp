#include "triode/aggregation/roles/aggregate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/in_place.hpp"

namespace triode {
namespace {

SwitchAddress address_of(const Chip& chip) {
  const auto address = chip.address();
  if (!address) throw InputError{"a switch that aggregates needs an address"};
  return *address;
}

bool has_length_of(Format format, const Envelope& envelope) {
  return envelope.size == datagram_size(format, value_count_in(envelope.header));
}

// The datagram must have the format's length.
std::optional<ReceivedMessage> decode(PacketThread& thread, const Envelope& envelope,
                                      Format format) {
  const Bytes header = envelope.header;
  TrailerBytes spare;
  Bytes trailer;
  std::optional<ReceivedMessage> packet;
  if (format == Format::full) {
    trailer = thread.view_packet(envelope.offset + envelope.size - trailer_size, spare);
    if (!is_full_message(header, trailer)) return packet;
  }
  packet.emplace(InPlace{[&] {
    return ReceivedMessage{
        .message = format == Format::full ? decode_full(header, trailer.first<trailer_size>())
                                          : decode_plain(header),
        .values =
            thread.part(envelope.offset + header_size, value_count_in(header) * bytes_per_value),
        .origin = envelope.origin,
        .is_marked = envelope.is_marked};
  }});
  packet->origin.takes_merged = !packet->message.unmerged;
  // The flag outlasts this packet, in any sum that it joins.
  if (packet->is_marked && !packet->message.is_from_root()) packet->message.congested = true;
  return packet;
}

// Whether a partial or a copier could be the addressee. Every other message is meant for the root.
bool may_be_for_a_relay(const Message& message) {
  using enum MessageKind;
  return message.relays > 0 || message.kind == result || message.kind == subscribe ||
         message.kind == enlist || message.kind == expect ||
         (message.kind == contribution && !message.resent);
}

Verdict relay(PacketThread& thread, const ReceivedMessage& packet, const Aggregate::Relay& roles) {
  using enum MessageKind;
  const Message& message = packet.message;
  if (message.relays >= max_relays) return drop("relay_loop");
  if (message.kind == result) {
    if (const auto refusal = roles.copier->copy(thread, packet)) return drop(*refusal);
    if (roles.partial) roles.partial->on_result(thread, message);
    return consume();
  }
  if (message.kind == expect)
    return roles.partial ? roles.partial->on_seal(thread, packet) : drop("not_a_partial");
  if (message.kind != contribution && message.kind != subscribe && message.kind != enlist) {
    return roles.copier->refuse(thread, packet);
  }
  if (message.epoch == Epoch{} || !message.ranks.contains(message.source) ||
      message.ranks.contains(root_rank)) {
    return drop("malformed");
  }
  if (message.kind == subscribe) return roles.copier->on_subscription(thread, packet);
  if (!roles.partial) return drop("not_a_partial");
  return message.kind == enlist ? roles.partial->on_enlistment(thread, packet)
                                : roles.partial->on_contribution(thread, packet);
}

}  // namespace

Aggregate::Aggregate(Chip& chip, const BridgeSettings& bridge)
    : chip_{chip}, address_{address_of(chip)}, bridge_{chip, bridge} {}

void Aggregate::make_room_for(const JobSettings& job) {
  if (roots_.at(job.id.value()) || relays_.at(job.id.value())) {
    throw InputError{fmt::format("there is a job {} already", job.id.value())};
  }
  if (!is_job_port(job.udp_port)) udp_ports_.push_back(job.udp_port);
}

RootAggregator& Aggregate::add_job(const JobSettings& job) {
  make_room_for(job);
  roots_.at(job.id.value()) = std::make_unique<RootAggregator>(chip_, address_, bridge_, job);
  redirects_.erase(job.id);
  return *roots_.at(job.id.value());
}

const Aggregate::Relay& Aggregate::add_relay(const JobSettings& job, const SwitchAddress& feeder,
                                             const std::optional<Uplink>& uplink) {
  make_room_for(job);
  return *(relays_.at(job.id.value()) = std::make_shared<Relay>(Relay{
               .copier = std::make_unique<ResultCopier>(chip_, address_, bridge_, job, feeder),
               .partial = uplink ? std::make_unique<PartialAggregator>(chip_, address_, bridge_,
                                                                       job, *uplink)
                                 : nullptr}));
}

void Aggregate::remove_job(JobId job) {
  if (auto root = std::move(roots_.at(job.value()))) {
    root->close();
    chip_.retire(std::move(root));
  }
  if (const auto roles = std::move(relays_.at(job.value()))) {
    roles->copier->close();
    if (roles->partial) roles->partial->close();
    chip_.retire(roles);
  }
}

Verdict Aggregate::on_packet(PacketThread& thread) {
  const auto view = DatagramView::parse(thread.head());
  return view && is_for_us(*view) ? on_datagram(thread, *view) : bridge_.on_packet(thread);
}

Verdict Aggregate::on_datagram(PacketThread& thread, const DatagramView& view) {
  if (bridge_.closes_ways()) {
    if (const auto refusal = bridge_.refusal_of(thread, view.ethernet)) return drop(*refusal);
  }
  if (const auto fault = fault_in(thread, view)) return drop(*fault);
  if (view.udp.payload().size() < header_size) return drop("short_header");

  const Envelope envelope{.header = view.udp.payload().first<header_size>(),
                          .offset = view.payload_offset(),
                          .size = view.payload_size(),
                          .udp_port = view.udp.destination_port(),
                          .is_marked = view.ip.ecn() == Ecn::congestion,
                          .origin = origin_of(thread, view)};
  return thread.for_burst(Alike::datagram, [&] { return on_message(thread, envelope); });
}

ReturnAddress Aggregate::origin_of(PacketThread& thread, const DatagramView& view) const {
  ReturnAddress origin{.port = thread.port(),
                       .endpoint = view.sender(),
                       .tags = bridge_.closes_ways() ? bridge_.tags_of(view.ethernet, thread.port())
                                                     : view.ethernet.tags()};
  if (bridge_.is_routed())
    origin.port = bridge_.port_of(thread, origin.endpoint.mac, origin.tags).value_or(origin.port);
  return origin;
}

Verdict Aggregate::on_message(PacketThread& thread, const Envelope& envelope) {
  const JobId job = job_in(envelope.header);
  RootAggregator* root = root_for(envelope.udp_port, job);
  const Relay* roles = relay_for(envelope.udp_port, job);
  const Redirect* redirect = root == nullptr ? redirect_for(envelope.udp_port, job) : nullptr;
  if (root == nullptr && roles == nullptr && redirect == nullptr) {
    refuse_without_job(thread, envelope, Refusal::Reason::unknown_job);
    return drop("unknown_job");
  }
  const Format format = root != nullptr ? root->job().format : Format::full;
  if (!has_length_of(format, envelope)) {
    refuse_without_job(thread, envelope, Refusal::Reason::plain_job);
    return drop("bad_length");
  }
  auto packet = decode(thread, envelope, format);
  if (!packet) return drop("malformed");
  // Nothing from a root is ever answered, so two switches cannot answer each other for ever.
  const bool is_result_to_copy = root == nullptr && packet->message.kind == MessageKind::result;
  if (packet->message.is_from_root() && !is_result_to_copy) return drop("malformed");
  if (root != nullptr) return root->on_message(thread, *packet);
  if (redirect != nullptr && !may_be_for_a_relay(packet->message)) {
    return redirect->answer(thread, *packet, sender_at(envelope.udp_port));
  }
  return roles != nullptr ? relay(thread, *packet, *roles) : drop("job_moved");
}

// Refuses a `full` message that no job here can take, so that its worker need not wait for its
// deadline. A message meant for a partial gets no answer, since the job may still run at its root.
void Aggregate::refuse_without_job(PacketThread& thread, const Envelope& envelope,
                                   Refusal::Reason reason) const {
  if (!has_length_of(Format::full, envelope)) return;
  const auto packet = decode(thread, envelope, Format::full);
  if (!packet || packet->message.is_from_root() || may_be_for_a_relay(packet->message)) return;
  sender_at(envelope.udp_port).refuse(thread, *packet, {.reason = reason});
}

MessageSender Aggregate::sender_at(std::uint16_t udp_port) const {
  return {address_, bridge_, udp_port, Format::full};
}

// The size at which to split a datagram that offload merged. Every segment's header must agree with
// that size; otherwise this is one datagram of the wrong length, and no part of it may reach a sum.
// Datagrams in transit to another node are split too, so that the next link carries what a real
// wire would.
std::optional<std::size_t> Aggregate::segment_size(const Frame& frame,
                                                   const DatagramView& view) const {
  const bool is_of_a_job =
      is_job_port(view.udp.destination_port()) ||
      (view.ip.destination() != address_.ip && is_job_port(view.udp.source_port()));
  if (!is_of_a_job || view.payload_size() < header_size) return std::nullopt;
  HeaderBytes header{};
  frame.read(view.payload_offset(), header);
  const JobId job = job_in(header);
  const RootAggregator* root = root_for(view.udp.destination_port(), job);
  const Format format = root != nullptr ? root->job().format : Format::full;

  const std::size_t size = datagram_size(format, value_count_in(header));
  for (std::size_t offset = size; offset < view.payload_size(); offset += size) {
    const std::size_t length = std::min(size, view.payload_size() - offset);
    if (length < header_size) return std::nullopt;
    frame.read(view.payload_offset() + offset, header);
    if (job_in(header) != job || datagram_size(format, value_count_in(header)) != length) {
      return std::nullopt;
    }
  }
  return size;
}

bool Aggregate::is_job_port(std::uint16_t udp_port) const {
  return std::ranges::find(udp_ports_, udp_port) != udp_ports_.end();
}

bool Aggregate::is_for_us(const DatagramView& view) const {
  return view.ip.destination() == address_.ip && is_job_port(view.udp.destination_port());
}

const Aggregate::Relay* Aggregate::relay_for(std::uint16_t udp_port, JobId job) const {
  const Relay* roles = relays_.at(job.value()).get();
  return roles != nullptr && roles->copier->udp_port() == udp_port ? roles : nullptr;
}

const Redirect* Aggregate::redirect_for(std::uint16_t udp_port, JobId job) const {
  const auto found = redirects_.find(job);
  return found != redirects_.end() && found->second.udp_port == udp_port ? &found->second : nullptr;
}

RootAggregator* Aggregate::root_for(std::uint16_t udp_port, JobId job) const {
  RootAggregator* root = roots_.at(job.value()).get();
  return root != nullptr && root->job().udp_port == udp_port ? root : nullptr;
}

}  // namespace triode
