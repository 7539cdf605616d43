#include "triode/tools/control/services.hpp"

#include <fmt/format.h>

#include "triode/tools/control/metrics.hpp"
#include "triode/tools/control/requests.hpp"

namespace triode {

Services::Services(EventLoop& loop, Appliance& appliance,
                   const std::optional<std::filesystem::path>& control_socket,
                   std::optional<std::uint16_t> metrics_port,
                   const std::function<void()>& refresh) {
  if (control_socket) {
    control_.emplace(loop, control_socket_.emplace(*control_socket).descriptor(),
                     [&appliance, refresh](std::string_view received) {
                       refresh();
                       return answer_request(received, appliance);
                     });
  }
  if (metrics_port) {
    metrics_socket_ = listen_on_loopback(*metrics_port);
    metrics_.emplace(loop, metrics_socket_, [&appliance, refresh](std::string_view received) {
      refresh();
      return answer_scrape(received, [&] { return metrics_text(appliance); });
    });
    log_note(fmt::format("metrics at http://127.0.0.1:{}/metrics", local_port_of(metrics_socket_)));
  }
}

}  // namespace triode
