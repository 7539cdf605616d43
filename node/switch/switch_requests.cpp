#include "triode/node/switch/switch_requests.hpp"

#include <boost/algorithm/hex.hpp>

#include "triode/node/programs/catalogue.hpp"

namespace triode {
namespace {

// The switch forwards nothing while it writes an answer.
constexpr std::size_t bytes_in_an_answer = 65'536;

PortChange set_port(SwitchNode& node, const SetPort& request) {
  node.set_port(request.port, request.settings);
  const PortConfig& now = node.port_at(request.port).config();
  PortChange change{.port = request.port,
                    .delay_ms = reported_milliseconds(now.link.delay),
                    .loss = now.link.loss,
                    .up = now.is_up};
  if (now.link.rate) change.rate_bps = now.link.rate->bits_per_second;
  return change;
}

ControllerPackets take_packets(ControllerQueue& queue) {
  ControllerPackets taken;
  for (std::size_t size = 0; queue.size() > 0 && size < bytes_in_an_answer;) {
    const auto [port, bytes] = queue.take();
    std::string& text = taken.packets.emplace_back(ControllerPackets::Packet{port}).frame;
    boost::algorithm::hex(bytes, std::back_inserter(text));
    size += bytes.size();
  }
  return taken;
}

void send_packet(SwitchNode& node, const SendPacket& request) {
  std::vector<std::uint8_t> frame;
  try {
    boost::algorithm::unhex(request.frame, std::back_inserter(frame));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InputError{"give the frame as pairs of hexadecimal digits"};
  }
  if (frame.size() < EthernetView::untagged_size)
    throw InputError{"a frame has at least Ethernet's header, of 14 bytes"};
  if (!request.floods) node.port_at(request.port);
  node.core().chip().control([&](Thread& thread) {
    thread.emit(request.floods ? Destination::all_but(request.port) : Destination{request.port},
                frame);
  });
}

}  // namespace

void serve_switch_requests(RequestHandlers& handlers, SwitchNode& node, PortProvider& ports) {
  Switch& core = node.core();
  handlers.on<ShowCounters>([&node](ShowCounters /*request*/) { return SwitchReport::of(node); });
  handlers.on<ShowTables>(
      [&core](ShowTables /*request*/) { return TablesReport::of(core.registry()); });
  handlers.on<ShowTable>([&core](const ShowTable& request) {
    return TablePage::of(core.registry(), request.name, request.first_slot);
  });
  handlers.on<ChangeTables>([&core](ChangeTables& request) {
    TableChanges changes = change_tables(core, request.commands);
    request.commands.resize(changes.done);  // a recording holds only what was done
    return changes;
  });
  handlers.on<SetPort>([&node](const SetPort& request) { return set_port(node, request); });
  handlers.on<AddPort>([&ports](AddPort& request) { return ports.add(request); });
  handlers.on<RemovePort>([&ports](const RemovePort& request) {
    ports.remove(request.port);
    return Acknowledgement{};
  });
  handlers.on<RestartProgram>([&node](RestartProgram /*request*/) {
    node.restart_soon();
    return Acknowledgement{};
  });
  handlers.on<TakePackets>(
      [&core](TakePackets /*request*/) { return take_packets(core.controller()); });
  handlers.wait_until<TakePackets>([&core] { return core.controller().size() > 0; });
  handlers.on<SendPacket>([&node](const SendPacket& request) {
    send_packet(node, request);
    return Acknowledgement{};
  });
  for (const ProgramEntry& entry : stock_programs()) {
    if (entry.serve_while_idle != nullptr)
      entry.serve_while_idle(handlers, node.config(), node.program().name());
  }
  node.program().serve(handlers);  // replaces the idle handlers of the running program
  if (FrameObserver* observer = node.observer())
    handlers.on_change([observer](std::string_view request) { observer->observe_change(request); });
}

void run_first_commands(const RequestHandlers& handlers, const SwitchConfig& config) {
  if (!config.commands) return;
  CommandFile{*config.commands}.send([&](const ChangeTables& request) {
    return handlers.carry_out(request_json(request).text(), false)
        .value_or(Json{})
        .as<TableChanges>();
  });
}

}  // namespace triode
