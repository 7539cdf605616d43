// A switch that learns nothing by itself. It forwards between the stations that its controller has
// written, and asks the controller about any other packet. See learning_controller.py.
#include <triode/chip/firmware.hpp>

using namespace triode;

namespace {

class TableSwitch : public Program {
 public:
  explicit TableSwitch(Chip& chip)
      : stations_{chip.hash_table<MacAddress, Port>("stations", 4096)} {
    chip.allow_writes(stations_);
  }

  Verdict on_packet(PacketThread& thread) override {
    const auto ethernet = EthernetView::parse(thread.head());
    if (!ethernet) return drop("runt");
    const auto port = thread.look_up(stations_, ethernet->destination());
    if (port && thread.look_up(stations_, ethernet->source()) == thread.port())
      return *port == thread.port() ? drop("same_port") : forward(*port);
    send_to_controller(thread);
    return consume();
  }

 private:
  HashTable<MacAddress, Port> stations_;
};

}  // namespace

TRIODE_PROGRAM("table-switch", TableSwitch)
