#include "triode/node/testing/test_switch.hpp"

#include "triode/node/programs/catalogue.hpp"
#include "triode/node/switch/switch_node.hpp"
#include "triode/node/switch/tables_report.hpp"
#include "triode/platform/formats/option_reader.hpp"
#include "triode/platform/formats/text_table.hpp"

namespace triode {
namespace {

// As it would be on a wire.
FrameBytes finished_bytes(const Frame& frame) {
  FrameBytes bytes = frame.to_vector();
  const auto view = DatagramView::parse(bytes);
  if (!view || !view->checksum_is_unfinished()) return bytes;
  const MutableBytes udp = MutableBytes{bytes}.subspan(view->udp_offset());
  const std::uint16_t checksum =
      Checksum{}.add(udp.first(std::min(udp.size(), view->udp.length()))).field();
  UdpView::checksum_field.set(udp, checksum == 0 ? 0xFFFF : checksum);
  return bytes;
}

ConfigSource source_of(const TestSwitch::Setup& setup, const std::string& program) {
  ConfigSource source;
  if (!setup.config.empty()) source.text = {.name = "the test's config", .text = setup.config};
  source.overrides = setup.set;
  source.program = program;
  return source;
}

}  // namespace

Endpoint endpoint(std::string_view address, std::uint16_t udp_port) {
  const Ipv4Address ip = Ipv4Address::parse(address);
  return {.mac = MacAddress::derived_from(ip), .ip = ip, .udp_port = udp_port};
}

FrameBytes udp_frame(const Endpoint& from, const Endpoint& to, Bytes payload) {
  FramePool frames;
  return finished_bytes(make_datagram(frames, {from, to}, {}, frames.payload(payload)));
}

class TestSwitch::State : Pinned {
 public:
  State(SwitchConfig its_config, const Setup& setup)
      : config_{timed(std::move(its_config), setup)}, node{clock, frames, config_, {}} {
    if (setup.ports < 1 || setup.ports > max_ports)
      throw InputError{fmt::format("a switch has 1 to {} ports", max_ports)};
    for (std::size_t number = 1; number <= setup.ports; ++number)
      node.add_port(Port{number}, "test").plug(outlets_.emplace_back(*this, Port{number}));
    node.core().on_fault([this](const std::string& cause) { fault_ = fault_.value_or(cause); });
    node.start();
  }

  EmulatedPort& port(Port number) {
    const auto found = node.ports().find(number);
    if (found != node.ports().end()) return found->second;
    throw InputError{fmt::format("the test's switch has no port {}", number.value())};
  }

  void throw_any_fault() {
    if (auto cause = std::exchange(fault_, {})) throw RunError{"the program failed: " + *cause};
  }

 private:
  class Outlet final : public PortDevice {
   public:
    Outlet(State& owner, Port port) : owner_{owner}, port_{port} {}

    Refused send(Frame frame) override {
      ++tally().frames_out;
      owner_.sent.push_back({port_, owner_.clock.now() - Time{}, finished_bytes(frame)});
      return std::nullopt;
    }

   private:
    State& owner_;
    Port port_;
  };

  static SwitchConfig timed(SwitchConfig config, const Setup& setup) {
    config.core.timing = setup.has_chip_timing ? Timing::chip : Timing::fast;
    config.core.shuffle = setup.shuffle;
    config.core.is_quiet = true;
    return config;
  }

  SwitchConfig config_;
  std::deque<Outlet> outlets_;
  std::optional<std::string> fault_;

 public:
  std::vector<SentFrame> sent;
  FramePool frames;
  VirtualClock clock;
  SwitchNode node;
};

TestSwitch::TestSwitch(const std::string& program, const Setup& setup)
    : state_{std::make_unique<State>(load_switch_config(source_of(setup, program)), setup)} {}

TestSwitch::TestSwitch(Make make, const Setup& setup) {
  const ConfigSource source = source_of(setup, std::string{default_program});
  SwitchConfig config = load_switch_config(source);
  const Settings options = Settings::load(source.text, source.overrides).table("program");
  config.program.make = simple_program("test", [make, options](Switch& core) {
    const OptionReader reader{options};
    core.load([&](Chip& chip) { return make(chip, reader.options()); });
    reader.refuse_unread_keys();
  });
  state_ = std::make_unique<State>(std::move(config), setup);
}

TestSwitch::TestSwitch(TestSwitch&&) noexcept = default;
TestSwitch& TestSwitch::operator=(TestSwitch&&) noexcept = default;
TestSwitch::~TestSwitch() = default;

void TestSwitch::inject(Port port, Bytes frame) {
  inject_burst(port, {FrameBytes(frame.begin(), frame.end())});
}

void TestSwitch::inject_burst(Port port, const std::vector<FrameBytes>& frames) {
  EmulatedPort& entrance = state_->port(port);
  for (const FrameBytes& frame : frames) entrance.receive(port, state_->frames.frame(frame));
  entrance.end_batch();
  state_->throw_any_fault();
}

void TestSwitch::advance(Duration time) {
  state_->clock.run_for(time);
  state_->throw_any_fault();
}

void TestSwitch::change_link(Port port, bool is_up) {
  state_->port(port).change_link(is_up);
  state_->throw_any_fault();
}

std::vector<TestSwitch::SentFrame> TestSwitch::take_sent() {
  return std::exchange(state_->sent, {});
}

std::uint64_t TestSwitch::dropped(std::string_view reason) const {
  return state_->node.core().ledger().dropped.of(reason);
}

std::uint64_t TestSwitch::counter(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const auto& [known, cell] : state_->node.core().registry().counters()) {
    if (known == name) return cell->at(0);
    names.emplace_back(known);
  }
  throw InputError{fmt::format("there is no counter '{}'; {}", name, suggestion(name, names))};
}

std::map<std::string, std::string> TestSwitch::table(std::string_view name) const {
  std::map<std::string, std::string> entries;
  for (std::optional<std::size_t> slot = 0; slot;) {
    const TablePage page = TablePage::of(state_->node.core().registry(), name, *slot);
    for (const auto& [key, value] : page.entries) entries[scalar_text(key)] = scalar_text(value);
    slot = page.next;
  }
  return entries;
}

}  // namespace triode
