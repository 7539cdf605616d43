#include "triode/tools/cli/printing.hpp"

#include <iostream>

#include "triode/platform/system/signal_guard.hpp"

namespace triode {
namespace {

constexpr int exit_by_signal = 128;

}  // namespace

int print_text(const std::string& text, const std::optional<std::string>& error,
               int exit_on_error) {
  if (!(std::cout << text).flush()) {
    log_error("cannot write the report to standard output");
    return exit_failed;
  }
  if (error) log_error(*error);
  return error ? exit_on_error : 0;
}

int print_failure(const std::string& error, Output output, int exit_code) {
  return print(FailureReport{error}, output, [](const auto&) { return std::string{}; }, exit_code);
}

int reporting_errors(Output output, const std::function<int()>& command) {
  const auto fail = [&](const std::exception& error, int exit_code) {
    return print_failure(error.what(), output, exit_code);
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
