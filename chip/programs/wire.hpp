// wire: joins ports 1 and 2, 3 and 4, and so on, and passes every frame unchanged.
#pragma once

#include "triode/chip/core/chip.hpp"

namespace triode {

class Wire final : public Program {
 public:
  explicit Wire(Chip& /*chip*/) {}

  Verdict on_packet(PacketThread& thread) override {
    const auto port = thread.port().value();
    return forward(Port{port % 2 == 1 ? port + 1 : port - 1});
  }
};

}  // namespace triode
