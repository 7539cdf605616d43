// A bridge that finds a dead neighbour, though no packet comes to tell it.
//
// A timer thread sends a beat on every port once an `interval`. A port that brings beats has a
// neighbour, and a second timer thread declares it dead once `misses` intervals pass without one.
#include <triode/chip/firmware.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {

class Heartbeat : public Program {
 public:
  Heartbeat(Chip& chip, const Options& options)
      : bridge_{chip},
        self_{chip.address().value_or(SwitchAddress{.mac = MacAddress::derived_from({})}).mac},
        interval_{options.get("interval", 100ms)},
        patience_{interval_ * options.get("misses", std::uint8_t{3})},
        neighbours_{chip.array<Neighbour>("neighbours", max_ports + 1)},
        came_up_{chip.counter("came_up")},
        died_{chip.counter("died")} {
    chip.every(interval_, [this](Thread& thread) { beat(thread); });
    chip.sweep(neighbours_, {.period = interval_},
               [this](Thread& thread, std::size_t port) { check(thread, port); });
  }

  Verdict on_packet(PacketThread& thread) override {
    const auto ethernet = EthernetView::parse(thread.head());
    if (!ethernet || ethernet->type() != beat_type) return bridge_.on_packet(thread);

    const std::size_t port = thread.port().value();
    const Neighbour heard{.last_beat = thread.arrival(), .is_alive = true};
    const Neighbour before = thread.update(
        neighbours_, port, [&](Neighbour& entry) { return std::exchange(entry, heard); });
    if (!before.is_alive) announce(thread, came_up_, port, "up");
    return consume();
  }

 private:
  static constexpr EtherType beat_type{0x88B5};  // set aside for local experiments

  struct Neighbour {
    Time last_beat;
    bool is_alive = false;

    // The sweep sleeps while there is no neighbour to lose.
    [[nodiscard]] bool in_use() const { return is_alive; }
    friend std::string to_string(const Neighbour& /*alive*/) { return "up"; }
  };

  void beat(Thread& thread) const {
    HeaderWriter frame{{.from = {.mac = self_}, .to = {.mac = MacAddress::broadcast()}}, beat_type};
    frame.add(46);  // Ethernet's minimum payload
    thread.emit(Destination::all(), frame.bytes());
  }

  // The test and the change are one XTXN, so a beat that comes just now cannot be lost between.
  void check(Thread& thread, std::size_t port) const {
    const Time now = thread.now();
    const bool has_died = thread.update(neighbours_, port, [&](Neighbour& entry) {
      return now - entry.last_beat > patience_ && std::exchange(entry.is_alive, false);
    });
    if (has_died) announce(thread, died_, port, "dead");
  }

  static void announce(Thread& thread, const Counter& counter, std::size_t port,
                       const char* state) {
    thread.count(counter);
    thread.log("the neighbour on port " + std::to_string(port) + " is " + state);
  }

  Bridge bridge_;
  MacAddress self_;
  Duration interval_;
  Duration patience_;
  SharedArray<Neighbour> neighbours_;  // by port
  Counter came_up_;
  Counter died_;
};

}  // namespace

TRIODE_PROGRAM("heartbeat", Heartbeat)
