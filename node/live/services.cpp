#include "triode/node/live/services.hpp"

#include "triode/node/live/switch_metrics.hpp"
#include "triode/node/programs/catalogue.hpp"

namespace triode {

ControlServers::ControlServers(EventLoop& loop, SwitchNode& node,
                               const std::optional<std::filesystem::path>& control_socket,
                               std::optional<std::uint16_t> metrics_port,
                               const std::function<void()>& refresh) {
  const TableRegistry& tables = node.core().registry();
  handlers_.on<ShowCounters>([&node](ShowCounters /*request*/) { return SwitchReport::of(node); });
  handlers_.on<ShowTables>([&tables](ShowTables /*request*/) { return TablesReport::of(tables); });
  handlers_.on<ShowTable>([&tables](const ShowTable& request) {
    return TablePage::of(tables, request.name, request.first_slot);
  });
  handlers_.on<SetPort>([&node](const SetPort& request) {
    node.set_port(request.port, request.settings);
    const PortConfig& now = node.ports().at(request.port).config();
    PortChange change{.port = request.port,
                      .delay_ms = reported_milliseconds(now.link.delay),
                      .loss = now.link.loss,
                      .up = now.is_up};
    if (now.link.rate) change.rate_bps = now.link.rate->bits_per_second;
    return change;
  });
  handlers_.on<RestartProgram>([&node, &loop](RestartProgram /*request*/) {
    // Posted, so that a program which fails to load ends the switch, as it would at the start.
    loop.post([&node] { node.restart(); });
    return Acknowledgement{};
  });
  for (const ProgramEntry& entry : stock_programs()) {
    if (entry.serve_while_idle != nullptr)
      entry.serve_while_idle(handlers_, node.config(), node.program().name());
  }
  node.program().serve(handlers_);  // replaces the idle handlers of the running program

  if (control_socket) {
    control_.emplace(loop, *control_socket, [this, refresh](std::string_view received) {
      refresh();
      return handlers_.answer(received);
    });
  }
  if (metrics_port) {
    metrics_.emplace(loop, *metrics_port, [&node, refresh](std::string_view received) {
      refresh();
      return answer_scrape(received, node);
    });
    log_note(fmt::format("metrics at http://127.0.0.1:{}/metrics", metrics_->tcp_port()));
  }
}

}  // namespace triode
