#include "triode/node/live/services.hpp"

#include "triode/node/live/switch_metrics.hpp"

namespace triode {

ControlServers::ControlServers(EventLoop& loop, SwitchNode& node, const RequestHandlers& handlers,
                               const std::optional<std::filesystem::path>& control_socket,
                               std::optional<std::uint16_t> metrics_port,
                               const std::function<void()>& refresh)
    : packets_{node.core().controller()}, retry_{loop, [this] {
                                                   if (control_) control_->retry();
                                                 }} {
  if (control_socket) {
    control_.emplace(loop, *control_socket, [&handlers, refresh](std::string_view received) {
      refresh();
      return handlers.answer(received);
    });
    packets_.on_first_packet([this] { retry_.set_after({}); });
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
