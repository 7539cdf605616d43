#include "triode/node/control/protocol.hpp"

#include <fmt/format.h>

#include "triode/packet_threads/engine/thread_context.hpp"
#include "triode/platform/system/request_server.hpp"

namespace triode {
namespace {

struct RequestHeader {
  int version = 0;
  std::string command;
  TRIODE_JSON_FIELDS(version, command)
};

struct FailedAnswer {
  Omittable<std::string> refusal;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(refusal, error)
};

}  // namespace

std::optional<Json> RequestHandlers::carry_out(std::string_view line, bool may_wait) const {
  const auto request = Json::parse(line);
  if (!request) throw RunError{"a request is one line with a JSON object"};
  const auto [version, command] = request->as<RequestHeader>();
  const auto handler = handlers_.find(command);
  if (version != report_version || handler == handlers_.end()) {
    throw InputError{"the switch is of another version; use the `triode` that started it"};
  }
  const auto condition = conditions_.find(command);
  if (may_wait && condition != conditions_.end() && !condition->second()) return std::nullopt;
  log_debug(fmt::format("request {:.200}", line));
  return handler->second(*request);
}

std::optional<std::string> RequestHandlers::answer(std::string_view received) const {
  const std::size_t end = received.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  FailedAnswer failure;
  try {
    const auto json = carry_out(received.substr(0, end), end + 1 == received.size());
    return json ? std::optional{json->text() + '\n'} : std::nullopt;
  } catch (const InputError& error) {
    failure.refusal = error.what();
  } catch (const std::exception& error) {
    failure.error = error.what();
  } catch (...) {
    failure.error = ThreadFault::of_current_exception().cause;  // from a program's own to_string
  }
  return report_json(failure).text() + '\n';
}

Json ask_switch_for_json(const std::filesystem::path& socket, const Json& request) {
  const auto answer = Json::parse(send_request(socket, request.text() + '\n'));
  if (!answer || !answer->find("version")) {
    throw RunError{fmt::format("no switch's answer came from {}", socket.string())};
  }
  const auto [refusal, error] = answer->as<FailedAnswer>();
  if (refusal) throw InputError{*refusal};
  if (error) throw RunError{*error};
  return *answer;
}

}  // namespace triode
