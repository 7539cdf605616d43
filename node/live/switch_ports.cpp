#include "triode/node/live/switch_ports.hpp"

#include <fmt/ranges.h>

namespace triode {
namespace {

constexpr std::string_view tap_prefix = "tap:";

bool is_tap(std::string_view source) { return source.starts_with(tap_prefix); }
bool is_capture(std::string_view source) { return source.starts_with(Playback::prefix); }

std::string interface_of(std::string_view source) {
  return std::string{source.substr(is_tap(source) ? tap_prefix.size() : 0)};
}

}  // namespace

LiveSwitchPorts::LiveSwitchPorts(EventLoop& loop, FramePool& frames, std::optional<Io> io,
                                 std::vector<PortSpec> first)
    : loop_{loop}, frames_{frames}, interfaces_{loop, frames, io, first.size()} {
  for (PortSpec& port : first) {
    require_unused(port);
    sources_.emplace(port.port, std::move(port.source));
  }
}

void LiveSwitchPorts::require_unused(const PortSpec& port) const {
  if (is_tap(port.source)) require_interface_name(interface_of(port.source));
  for (const auto& [number, source] : sources_) {
    if (number == port.port ||
        (!is_capture(source) && interface_of(source) == interface_of(port.source))) {
      throw InputError{
          fmt::format("{}@{}: that port or interface is in use already, as {}@{}; name each once",
                      port.port.value(), port.source, number.value(), source)};
    }
  }
}

void LiveSwitchPorts::await_interfaces(std::optional<Duration> patience) const {
  std::vector<std::string> awaited;
  for (const auto& [port, source] : sources_) {
    if (!is_tap(source) && !is_capture(source)) awaited.push_back(source);
  }
  triode::await_interfaces(awaited, patience);
}

CapturePort& LiveSwitchPorts::add_capture(const PortSpec& port, EmulatedPort& emulated) {
  Playback playback =
      parse_flag(fmt::format("{}@{}", port.port.value(), port.source),
                 std::string_view{port.source}.substr(Playback::prefix.size()), Playback::parse);
  return captures_.try_emplace(port.port, loop_, frames_, emulated, port.port, std::move(playback))
      .first->second;
}

void LiveSwitchPorts::open(SwitchNode& node) {
  node_ = &node;
  for (const auto& [port, source] : sources_) {
    if (is_tap(source)) taps_[port] = std::make_shared<Tap>(interface_of(source));
    EmulatedPort& emulated = node.add_port(port, source);
    if (is_capture(source)) {
      emulated.plug(add_capture({port, source}, emulated));
    } else {
      emulated.plug(interfaces_.add(emulated, port, interface_of(source)));
    }
  }
  interfaces_.finish_opening();
}

void LiveSwitchPorts::start() {
  interfaces_.follow_interfaces();
  for (auto& [port, capture] : captures_) capture.start();
}

std::string LiveSwitchPorts::description() const {
  std::vector<std::string> words;
  for (const auto& [port, source] : sources_) {
    const std::string_view io = node_->ports().at(port).io();
    words.push_back(interface_of(source) + (io.empty() ? "" : fmt::format(" ({})", io)));
  }
  return words.empty() ? "no port yet" : fmt::format("{}", fmt::join(words, ", "));
}

AddedPort LiveSwitchPorts::add(AddPort& request) {
  const PortSpec spec{request.port, request.source};
  const std::string interface = interface_of(spec.source);
  require_unused(spec);
  if (removed_taps_.erase(interface) > 0) interfaces_.finish_removing();
  AddedPort added{.port = spec.port};
  node_->add_port(spec.port, spec.source, [&](EmulatedPort& emulated) -> PortDevice& {
    if (is_capture(spec.source)) return add_capture(spec, emulated);
    if (is_tap(spec.source)) taps_.emplace(spec.port, std::make_shared<Tap>(interface));
    const auto state = InterfaceProbe{}.state_of(interface);
    if (!state)
      throw InputError{fmt::format("there is no interface '{}' where the switch runs", interface)};
    if (!state->is_ethernet)
      throw InputError{fmt::format("'{}' is no Ethernet interface", interface)};
    LivePort& port = interfaces_.add(emulated, spec.port, interface);
    added.is_opening = port.open_in_background();
    return port;
  });
  sources_.emplace(spec.port, spec.source);
  request.mtu = node_->port_at(spec.port).mtu();
  log_note(fmt::format("port {} added: {}", spec.port.value(), spec.source));
  if (is_capture(spec.source)) captures_.at(spec.port).start();
  return added;
}

void LiveSwitchPorts::remove(Port port) {
  interfaces_.collect_kernel_drops();
  node_->remove_port(port);
  if (captures_.erase(port) == 0) {
    auto tap = taps_.extract(port);
    if (tap) removed_taps_.insert(interface_of(sources_.at(port)));
    interfaces_.remove(port, tap ? std::move(tap.mapped()) : nullptr);
  }
  sources_.erase(port);
  log_note(fmt::format("port {} removed", port.value()));
}

}  // namespace triode
