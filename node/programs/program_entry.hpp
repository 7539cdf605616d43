// How a node runs a program that it knows nothing about. Each stock program has a ProgramEntry, in
// a file of its own in this folder, and catalogue.hpp lists them.
#pragma once

#include "triode/node/config/switch_config.hpp"
#include "triode/node/control/protocol.hpp"
#include "triode/platform/formats/metrics.hpp"

namespace triode {

// A program's own part of a switch's report.
class ProgramReport : public Interface {
 public:
  virtual void write_into(const Json& report) const = 0;
  virtual void read_from(const Json& report) = 0;
  [[nodiscard]] virtual std::string table() const = 0;
  virtual void add_metrics(Metrics& /*metrics*/) const {}
  // For `replay --explore`: the counts that no order of threads should change, and a line about any
  // difference that would be harmless.
  virtual void add_counts(std::map<std::string, std::uint64_t>& /*counts*/) const {}
  [[nodiscard]] virtual std::string harmless_differences() const { return {}; }
};

// The part of every stock program that has one. Those that did not run have theirs empty, so that
// all reports have the same keys.
struct ProgramReports {
  static std::vector<std::shared_ptr<ProgramReport>> empty_parts();

  template <class Part>
  [[nodiscard]] Part& get() const {
    for (const auto& part : parts) {
      if (auto* found = dynamic_cast<Part*>(part.get())) return *found;
    }
    throw std::logic_error{"no entry of the catalogue makes this part of a report"};
  }
  void write_into(const Json& report) const {
    for (const auto& part : parts) part->write_into(report);
  }
  void read_from(const Json& report) const {
    for (const auto& part : parts) part->read_from(report);
  }

  std::vector<std::shared_ptr<ProgramReport>> parts = empty_parts();
};

// The program of one switch. It outlives that switch.
class ProgramInstance : public Interface {
 public:
  [[nodiscard]] virtual std::string name() const = 0;
  // Loads it, once the ports are attached. Throws an InputError.
  virtual void start(Switch& core) = 0;
  virtual void report(const ProgramReports& /*reports*/) const {}
  virtual void serve(RequestHandlers& /*handlers*/) {}
  // For the message about a crash: any code of the user's that it runs, each after an " or ".
  [[nodiscard]] virtual std::string user_code() const { return {}; }
};

// For a program that needs only to be loaded.
decltype(ProgramConfig::make) simple_program(std::string name, std::function<void(Switch&)> load);

struct ProgramEntry {
  std::string_view name;
  std::vector<std::string_view> tables;  // of the config, that it reads
  std::string_view chosen_by;            // a list of tables that makes it the default program
  // It is called for every config. Only the chosen program fills in `config.program`.
  void (*configure)(const Settings& file, bool is_chosen, SwitchConfig& config);
  std::shared_ptr<ProgramReport> (*empty_report)() = nullptr;
  // Answers its control requests on a switch that runs another program.
  void (*serve_while_idle)(RequestHandlers& handlers, const SwitchConfig& config,
                           const std::string& running) = nullptr;
};

}  // namespace triode
