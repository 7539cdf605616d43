// SwitchML's all-reduce, switch and host, written from the protocol's description in "Scaling
// Distributed Machine Learning with In-Network Aggregation" (Sapio et al., NSDI 2021).
//
// The switch has a small pool of slots, each of which sums one packet of integers from every
// worker. A worker keeps one packet in flight for each slot, and a slot's result lets it send the
// next, so the workers clock themselves. They resend after a time-out. A bitmap of the workers seen
// keeps a resent packet from being added twice, and each slot has a shadow copy, which keeps its
// last result for a worker that lost it while the others fill the slot again.
//
// It differs from the paper in three ways. A packet counts the uses of its slot where the paper has
// one bit, so that a packet that was overtaken cannot pass for a new one. Results are unicast, one
// to each worker. And the values are integers from the start, so nothing is scaled.
#include <stdexcept>
#include <triode/chip/firmware.hpp>
#include <triode/host/app.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {

constexpr std::uint16_t switchml_port = 48'864;
constexpr std::size_t max_workers = 64;  // the bits of the bitmap
constexpr std::size_t value_size = 4;

// It comes before the values, both ways.
struct Header {
  static constexpr std::size_t size = 8;
  static constexpr Field<std::uint8_t> rank_field{0}, workers_field{1};
  static constexpr Field<std::uint16_t> slot_field{2};
  static constexpr Field<std::uint32_t> use_field{4};

  static Header parse(Bytes bytes) {
    return {rank_field.get(bytes), workers_field.get(bytes), slot_field.get(bytes),
            use_field.get(bytes)};
  }

  [[nodiscard]] std::array<std::uint8_t, size> encode() const {
    std::array<std::uint8_t, size> bytes{};
    rank_field.set(bytes, rank);
    workers_field.set(bytes, workers);
    slot_field.set(bytes, slot);
    use_field.set(bytes, use);
    return bytes;
  }

  // A slot and its shadow copy take turns.
  [[nodiscard]] std::size_t row() const { return (std::size_t{2} * slot) + (use % 2); }

  std::uint8_t rank = 0;
  std::uint8_t workers = 0;
  std::uint16_t slot = 0;
  std::uint32_t use = 0;  // how many results the slot has made before this one
};

class Aggregator : public Program {
 public:
  Aggregator(Chip& chip, const Options& options)
      : bridge_{chip},
        self_{own_endpoint(chip)},
        pool_{options.get("slots", std::uint16_t{512})},
        width_{options.get("values", std::uint16_t{256})},
        rows_{chip.array<Row>("rows", 2 * pool_)},
        sums_{chip.sum_table("sums", ValueType::int32, {.rows = 2 * pool_, .width = width_})},
        results_{chip.payload_table<std::uint32_t>("results", 2 * pool_)},
        workers_{chip.array<Worker>("workers", max_workers)},
        made_{chip.counter("results_made")},
        repeated_{chip.counter("results_repeated")} {}

  Verdict on_packet(PacketThread& thread) override {
    const auto view = DatagramView::parse(thread.head());
    if (!view || view->ip.destination() != self_.ip ||
        view->udp.destination_port() != switchml_port) {
      return bridge_.on_packet(thread);
    }
    if (const auto fault = fault_in(thread, *view)) return drop(*fault);
    if (view->payload_size() < Header::size) return drop("malformed");
    const Header header = Header::parse(view->udp.payload());
    const std::size_t count = (view->payload_size() - Header::size) / value_size;
    if (header.rank >= header.workers || header.workers > max_workers) return drop("malformed");
    if (header.slot >= pool_ || count > width_)
      throw std::invalid_argument{"a worker has more `slots` or `values` than the switch"};

    const Worker sender{view->sender(), thread.port()};
    if (header.use == 0) thread.write(workers_, header.rank, sender);
    const Arrival arrival =
        thread.update(rows_, header.row(), [&](Row& row) { return row.admit(header); });
    if (arrival == Arrival::in_vain) return drop("duplicate");
    if (arrival == Arrival::lost_its_result) return repeat_result(thread, header, sender);

    thread.add_vector(sums_, header.row(),
                      thread.part(view->payload_offset() + Header::size, count * value_size));
    // Threads interleave, so the last to have added its values need not be the last to have come.
    if (thread.update(rows_, header.row(), [](Row& row) { return ++row.added; }) == header.workers)
      send_result(thread, header, count);
    return consume();
  }

  // For a capture, or libpcap, where a worker's merged datagrams do not show their size.
  [[nodiscard]] std::optional<std::size_t> segment_size(const Frame& /*frame*/,
                                                        const DatagramView& view) const override {
    if (view.udp.destination_port() != switchml_port) return std::nullopt;
    return Header::size + (width_ * value_size);
  }

 private:
  enum class Arrival : std::uint8_t { first, lost_its_result, in_vain };

  struct Row {
    // A worker sends use n + 2 only once it has the result of n + 1. Every worker had sent n + 1 by
    // then, and so had the result of n, which can therefore be overwritten.
    Arrival admit(const Header& header) {
      if (header.use > use) *this = {.use = header.use};
      if (header.use < use) return Arrival::in_vain;
      const std::uint64_t bit = std::uint64_t{1} << header.rank;
      if ((std::exchange(seen, seen | bit) & bit) == 0) return Arrival::first;
      return has_result ? Arrival::lost_its_result : Arrival::in_vain;
    }

    std::uint64_t seen = 0;
    std::uint32_t use = 0;
    std::uint8_t added = 0;
    bool has_result = false;
  };

  struct Worker {
    Endpoint endpoint;
    Port port;
  };

  static Endpoint own_endpoint(const Chip& chip) {
    const auto address = chip.address();
    if (!address) throw std::invalid_argument{"the switch needs an address"};
    return {address->mac, address->ip, switchml_port};
  }

  void send_result(Thread& thread, const Header& header, std::size_t count) const {
    const Payload sums = thread.take_vector(sums_, header.row(), count).values;
    thread.store(results_, header.row(), {header.use, sums});
    thread.update(rows_, header.row(), [](Row& row) { row.has_result = true; });
    thread.count(made_);
    for (std::size_t rank = 0; rank < header.workers; ++rank)
      send(thread, header, sums, thread.read(workers_, rank));
  }

  Verdict repeat_result(Thread& thread, const Header& header, const Worker& worker) const {
    const auto [use, sums] = thread.read(results_, header.row());
    if (use != header.use) return drop("duplicate");
    thread.count(repeated_);
    send(thread, header, sums, worker);
    return consume();
  }

  void send(Thread& thread, const Header& header, const Payload& sums, const Worker& to) const {
    thread.emit(to.port,
                make_datagram(thread.frames(), {self_, to.endpoint}, header.encode(), sums));
  }

  Bridge bridge_;
  Endpoint self_;
  std::size_t pool_;
  std::size_t width_;
  SharedArray<Row> rows_;
  SumTable sums_;
  PayloadTable<std::uint32_t> results_;  // each with its use
  SharedArray<Worker> workers_;
  Counter made_;
  Counter repeated_;
};

// Each step computes, and then all-reduces one tensor of made-up values, and checks every sum. The
// last rank can straggle, as under a job's `periodic` pattern.
class Trainer : public App {
 public:
  Trainer(Host& host, const Options& options)
      : switch_{host.address_of(options.get("switch", "s1")), switchml_port},
        rank_{static_cast<std::uint8_t>(host.info().index)},
        workers_{static_cast<std::uint8_t>(host.info().peers.size())},
        length_{options.get("size", ByteSize{1'000'000}).bytes / value_size},
        width_{options.get("values", std::uint16_t{256})},
        steps_{options.get("iterations", 10U)},
        compute_{options.get("compute", 0ms)},
        pause_{options.get("pause", 0ms)},
        pause_every_{options.get("every", 10U)},
        timeout_{options.get("timeout", 1ms)},
        slots_(options.get("slots", std::uint16_t{128})) {
    if (host.info().peers.size() > max_workers)
      throw std::invalid_argument{"there can be at most 64 workers"};
    if (length_ == 0) options.fail("size", "give at least one value's 4 bytes");
    if (width_ == 0) options.fail("values", "give at least 1");
    if (slots_.empty()) options.fail("slots", "give at least 1");
    if (pause_every_ == 0) options.fail("every", "give at least 1");
    if (timeout_ <= 0s) options.fail("timeout", "give more than zero");
  }

  void on_start(Host& host) override { begin_step(host); }

  void on_timer(Host& host, TimerId timer) override {
    if (timer != compute_timer) {
      host.measures().count("resent");
      send(host, timer.value());
      return;
    }
    values_left_ = length_;
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) fill(host, slot, slot * width_);
  }

  void on_datagram(Host& host, const ReceivedDatagram& datagram) override {
    if (datagram.from() != switch_ || datagram.size() < Header::size) return;
    const Header header = Header::parse(datagram.part(0, Header::size));
    Slot& slot = slots_.at(header.slot);
    if (!slot.is_in_flight || header.use != slot.use) return;  // a repeat of one that has come

    const std::size_t count = count_at(slot.offset);
    check(datagram.part(Header::size, count * value_size), slot.offset);
    host.cancel_timer(TimerId{header.slot});
    slot = {.use = slot.use + 1, .offset = slot.offset};
    fill(host, header.slot, slot.offset + (slots_.size() * width_));
    values_left_ -= count;
    if (values_left_ > 0) return;

    host.measures().count("sums_checked", length_);
    const std::chrono::duration<double, std::milli> step_time = host.now() - step_began_;
    host.measures().sample("step_ms", step_time.count());
    ++step_;
    begin_step(host);
  }

  [[nodiscard]] std::optional<double> progress() const override { return 1.0 * step_ / steps_; }

 private:
  // Each slot has the timer of its own number.
  static constexpr TimerId compute_timer{1U << 16U};

  struct Slot {
    std::uint32_t use = 0;
    std::size_t offset = 0;  // in the tensor
    bool is_in_flight = false;
  };

  void begin_step(Host& host) {
    if (step_ == steps_) {
      host.finish();
      return;
    }
    step_began_ = host.now();
    const bool straggles = rank_ + 1 == workers_ && step_ > 0 && (step_ - 1) % pause_every_ == 0;
    host.set_timer(compute_timer, straggles ? compute_ + pause_ : compute_);
  }

  [[nodiscard]] std::size_t count_at(std::size_t offset) const {
    return std::min(width_, length_ - offset);
  }

  // Rank r's value is r + 1 times this, so the sum is known in advance.
  [[nodiscard]] std::int32_t pattern(std::size_t index) const {
    return static_cast<std::int32_t>(((index * 31) + (std::size_t{step_} * 17)) % 2001) - 1000;
  }

  void fill(Host& host, std::size_t slot, std::size_t offset) {
    if (offset >= length_) return;
    slots_[slot].offset = offset;
    slots_[slot].is_in_flight = true;
    send(host, slot);
  }

  void send(Host& host, std::size_t index) const {
    const Slot& slot = slots_[index];
    const Header header{rank_, workers_, static_cast<std::uint16_t>(index), slot.use};
    const std::size_t count = count_at(slot.offset);
    const MutableBytes values =
        host.send({.to = switch_, .header = header.encode(), .body_size = count * value_size});
    for (std::size_t i = 0; i < count; ++i)
      Field<std::int32_t>{i * value_size}.set(values, (rank_ + 1) * pattern(slot.offset + i));
    host.set_timer(TimerId{index}, timeout_);
  }

  void check(Bytes sums, std::size_t offset) const {
    const std::int32_t weight = workers_ * (workers_ + 1) / 2;
    for (std::size_t i = 0; i < sums.size() / value_size; ++i) {
      if (Field<std::int32_t>{i * value_size}.get(sums) != weight * pattern(offset + i))
        throw std::runtime_error{"the sum at " + std::to_string(offset + i) + " is wrong"};
    }
  }

  UdpAddress switch_;
  std::uint8_t rank_;
  std::uint8_t workers_;
  std::size_t length_;
  std::size_t width_;
  std::uint32_t steps_;
  Duration compute_;
  Duration pause_;
  std::uint32_t pause_every_;
  Duration timeout_;
  std::vector<Slot> slots_;
  std::uint32_t step_ = 0;
  Time step_began_;
  std::size_t values_left_ = 0;
};

}  // namespace

TRIODE_PROGRAM("switchml", Aggregator)
TRIODE_APP("switchml", Trainer)
