// A cache in the network. Clients ask a distant server for the values of keys, and the switch
// answers in the server's place if it has seen the answer lately.
//
// This one file holds the switch's program and the hosts' two apps. scenario.toml puts them on a
// network, and unit_test.cpp tests the program alone.
#include <cmath>
#include <stdexcept>
#include <triode/chip/firmware.hpp>
#include <triode/host/app.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {

constexpr std::uint16_t server_port = 7000;

// A request and its reply have the same form. Only a reply's value means anything.
struct Message {
  static constexpr std::size_t size = 12;
  static constexpr Field<std::uint32_t> number_field{0}, key_field{4}, value_field{8};

  static Message parse(Bytes bytes) {
    return {number_field.get(bytes), key_field.get(bytes), value_field.get(bytes)};
  }

  [[nodiscard]] std::array<std::uint8_t, size> encode() const {
    std::array<std::uint8_t, size> bytes{};
    number_field.set(bytes, number);
    key_field.set(bytes, key);
    value_field.set(bytes, value);
    return bytes;
  }

  std::uint32_t number = 0;  // of the request, among its client's
  std::uint32_t key = 0;
  std::uint32_t value = 0;
};

std::uint32_t value_of(std::uint32_t key) { return key * key; }

class Cache : public Program {
 public:
  Cache(Chip& chip, const Options& options)
      : bridge_{chip},
        values_{
            chip.hash_table<std::uint32_t, std::uint32_t>("values", options.get("entries", 64U))},
        hits_{chip.counter("hits")},
        misses_{chip.counter("misses")} {
    // Timer threads remove the entries that nobody has asked for lately, to make room for others.
    chip.sweep(values_, {.period = options.get("ageing", 100ms), .threads = 1},
               [this](Thread& thread, std::size_t slot) { thread.age(values_, slot); });
  }

  Verdict on_packet(PacketThread& thread) override {
    const auto view = DatagramView::parse(thread.head());
    if (!view || view->udp.payload().size() != Message::size) return bridge_.on_packet(thread);
    Message message = Message::parse(view->udp.payload());

    if (view->udp.source_port() == server_port) {
      thread.insert(values_, message.key, message.value);  // unless the table is full
    } else if (view->udp.destination_port() == server_port) {
      const auto value = thread.look_up(values_, message.key);
      thread.count(value ? hits_ : misses_);
      if (value) {
        message.value = *value;
        const Endpoint server{view->ethernet.destination(), view->ip.destination(), server_port};
        thread.emit(thread.port(),
                    make_datagram(thread.frames(), {server, view->sender()}, message.encode(), {}));
        return consume();
      }
    }
    return bridge_.on_packet(thread);
  }

 private:
  Bridge bridge_;
  HashTable<std::uint32_t, std::uint32_t> values_;
  Counter hits_;
  Counter misses_;
};

class Server : public App {
 public:
  explicit Server(Host& host) { host.listen(server_port); }

  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    if (datagram.size() != Message::size) return;
    Message message = Message::parse(datagram.bytes());
    message.value = value_of(message.key);
    host.send(datagram.from(), message.encode());
    host.measures().count("served");
  }
};

// Asks for one key after another, and asks again if no reply comes.
class Client : public App {
 public:
  Client(Host& host, const Options& options)
      : server_{host.address_of(options.require<std::string>("server")), server_port},
        requests_{options.get("requests", 1000U)},
        keys_{options.get("keys", 1000U)},
        timeout_{options.get("timeout", 20ms)} {}

  void on_start(Host& host) override { ask_next(host); }

  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    if (datagram.size() != Message::size) return;
    const Message reply = Message::parse(datagram.bytes());
    if (reply.number != request_.number) return;  // a late copy of an earlier one
    if (reply.value != value_of(request_.key)) throw std::runtime_error{"a wrong value came back"};
    const std::chrono::duration<double, std::micro> latency = host.now() - asked_at_;
    host.measures().sample("latency_us", latency.count());
    ask_next(host);
  }

  void on_timer(Host& host, TimerId /*timer*/) override {
    host.measures().count("resent");
    send(host);
  }

 private:
  void ask_next(Host& host) {
    if (request_.number++ == requests_) {
      host.finish();
      return;
    }
    // Small keys are the popular ones, roughly by Zipf's law.
    request_.key = static_cast<std::uint32_t>(std::pow(keys_ + 1.0, host.random().share()));
    asked_at_ = host.now();
    send(host);
  }

  void send(Host& host) const {
    host.send(server_, request_.encode());
    host.set_timer(TimerId{0}, timeout_);
  }

  UdpAddress server_;
  std::uint32_t requests_;
  std::uint32_t keys_;
  Duration timeout_;
  Message request_;
  Time asked_at_;
};

}  // namespace

TRIODE_PROGRAM("starter", Cache)
TRIODE_APP("server", Server)
TRIODE_APP("client", Client)
