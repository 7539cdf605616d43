#include "triode/experiments/apps/try_out.hpp"

#include "triode/experiments/apps/placed_apps.hpp"
#include "triode/experiments/apps/user_code_guard.hpp"
#include "triode/experiments/scenario/node_config.hpp"
#include "triode/node/loader/program_library.hpp"
#include "triode/node/programs/catalogue.hpp"

namespace triode {
namespace {

class NullSocket final : public AppSocket {
 public:
  void open(std::uint16_t /*port*/, AppRunner& /*runner*/) override {}
  [[nodiscard]] ByteSize receive_buffer() const override { return mebibytes(1024); }
  MutableBytes send(const OutgoingDatagram& datagram) override {
    body_.resize(datagram.is_length_only ? 0 : datagram.body_size);
    return body_;
  }

 private:
  std::vector<std::uint8_t> body_;
};

class NullPort final : public PortDevice {
 public:
  Refused send(Frame /*frame*/) override { return std::nullopt; }
};

void try_out_program(const Scenario& scenario, NodeId node, const std::filesystem::path& file,
                     const Settings& options) {
  const ProgramLibrary library{file};
  SwitchConfig config = load_node_config(scenario, {}, node);
  VirtualClock clock;
  FramePool frames;
  NullPort nowhere;
  config.core.is_quiet = true;
  Switch core{clock, frames, config.core};
  for (const Chip::Neighbour& neighbour : config.core.neighbours)
    core.attach(neighbour.port, nowhere);
  try {
    library.load_into(core, options);
  } catch (const InputError& error) {
    throw InputError{fmt::format("the program '{}' on {}: {}", library.name(),
                                 scenario.topology().name(node), error.what())};
  }
}

}  // namespace

void try_out_user_code(const Scenario& scenario,
                       const std::function<void(const std::string& error)>& on_fatal) {
  if (!scenario.has_user_code()) return;
  const std::vector<PlacedApp> apps = user_apps_of(scenario);
  std::atomic<std::uint64_t> made{0};
  std::optional<std::string> being_made;
  std::optional<UserCodeGuard> guard;
  if (on_fatal) {
    guard.emplace(UserCodeGuard::Handlers{.activity = [&] { return made.load(); },
                                          .culprit = [&] { return being_made; },
                                          .on_fatal = on_fatal});
  }
  for (const auto& [node, program] : scenario.programs) {
    if (!program.file || scenario.topology().link_ends(node).empty()) continue;
    being_made = fmt::format("the program {} on {}", program.file->filename().string(),
                             scenario.topology().name(node));
    try_out_program(scenario, node, *program.file, program.options);
    ++made;
  }
  for (const PlacedApp& app : apps) {
    being_made = app.description();
    VirtualClock clock;
    NullSocket socket;
    RunningApp{app, clock, socket}.load();
    ++made;
  }
}

}  // namespace triode
