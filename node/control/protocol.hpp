// The protocol of a switch's control socket: one line of JSON each way.
//
// A request is a struct with TRIODE_JSON_FIELDS, a `command` that names it, and an `Answer` type.
#pragma once

#include <map>

#include "triode/platform/formats/json.hpp"

namespace triode {

// The answer that says only that the request was carried out.
struct Acknowledgement {
  TRIODE_NO_JSON_FIELDS
};

// The switch's side: a handler for each kind of request.
class RequestHandlers {
 public:
  // An InputError from the handler refuses the request.
  template <class Request, class Handler>
  void on(const Handler& handler) {
    handlers_[Request::command] = [handler](const Json& request) {
      const typename Request::Answer answer = handler(request.as<Request>());
      return report_json(answer);
    };
  }

  // Carries out a request, once its whole line has come.
  [[nodiscard]] std::optional<std::string> answer(std::string_view received) const;

 private:
  [[nodiscard]] Json carry_out(std::string_view line) const;

  std::map<std::string, std::function<Json(const Json&)>> handlers_;
};

// The client's side. What the switch refuses is an InputError, and any other failure a RunError.
Json ask_switch_for_json(const std::filesystem::path& socket, const Json& request);

template <class Request>
Request::Answer ask_switch(const std::filesystem::path& socket, const Request& request) {
  const Json line = report_json(request);
  line["command"].set(Request::command);
  return ask_switch_for_json(socket, line).as<typename Request::Answer>();
}

}  // namespace triode
