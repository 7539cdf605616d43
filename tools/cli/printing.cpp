#include "triode/tools/cli/printing.hpp"

#include <iostream>
#include <nlohmann/json.hpp>

#include "triode/tools/lab/process.hpp"

namespace triode {
namespace {

constexpr int exit_by_signal = 128;

}  // namespace

int print(const Report& report, Output output, Tabulate table, int exit_on_error) {
  if (output == Output::json) {
    std::cout << to_json_text(report, 2) << '\n';
  } else if (table != nullptr) {
    std::cout << table(report);
  }
  if (!std::cout.flush()) {
    log_note("error: cannot write the report to standard output");
    return exit_failed;
  }
  if (!report.contains("error")) return 0;
  log_note("error: " + report.at("error").get<std::string>());
  return exit_on_error;
}

int print_with_warnings(const Report& report, Output output, Tabulate table) {
  for (const Report& warning : report.at("warnings")) log_warning(warning.get<std::string>());
  return print(report, output, table);
}

int reporting_errors(Output output, const std::function<int()>& command) {
  const auto fail = [&](const std::exception& error, int exit_code) {
    Report report = new_report();
    report["error"] = error.what();
    return print(report, output, nullptr, exit_code);
  };
  try {
    return command();
  } catch (const InputError& error) {
    return fail(error, exit_bad_input);
  } catch (const std::invalid_argument& error) {
    return fail(error, exit_bad_input);
  } catch (const std::bad_alloc&) {
    return fail(
        RunError{"out of memory; lower the jobs' `memory` or `window`, or the tensor's size"},
        exit_failed);
  } catch (const Interrupted& interruption) {
    return fail(interruption, exit_by_signal + interruption.signal());
  } catch (const std::exception& error) {
    return fail(error, exit_failed);
  }
}

}  // namespace triode
