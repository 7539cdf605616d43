#include "triode/chip/programs/controller.hpp"

#include "triode/chip/core/controller_queue.hpp"

namespace triode {

void send_to_controller(PacketThread& thread) {
  std::array<std::uint8_t, ControllerQueue::prefix_size> prefix{};
  ControllerQueue::ingress_port.set(prefix, thread.port().value());
  thread.emit(controller_port, thread.frames().frame(prefix, thread.part(0, thread.size())));
}

}  // namespace triode
