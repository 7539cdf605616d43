// The protocol of a switch's control socket: one line of JSON each way.
//
// A request is a struct with TRIODE_JSON_FIELDS, a `command` that names it, and an `Answer` type.
#pragma once

#include <map>

#include "triode/emu_core/pinned.hpp"
#include "triode/platform/formats/json.hpp"

namespace triode {

// The answer that says only that the request was carried out.
struct Acknowledgement {
  TRIODE_NO_JSON_FIELDS
};

// A request that has this member goes into a recording, and is made again in its replay.
template <class Request>
concept ChangesSwitch = Request::changes_switch;

template <class Request>
Json request_json(const Request& request) {
  Json json = report_json(request);
  json["command"].set(Request::command);
  return json;
}

// The switch's side: a handler for each kind of request.
class RequestHandlers : Pinned {
 public:
  // An InputError from the handler refuses the request. The handler may add to the request what a
  // replay of it will need.
  template <class Request, class Handler>
  void on(const Handler& handler) {
    handlers_[Request::command] = [&, handler](const Json& json) {
      auto request = json.as<Request>();
      const typename Request::Answer answer = handler(request);
      if constexpr (ChangesSwitch<Request>) on_change_(request_json(request).text());
      return report_json(answer);
    };
  }
  // Puts off the answer until `is_ready`, or until the client sends anything more.
  template <class Request>
  void wait_until(std::function<bool()> is_ready) {
    conditions_[Request::command] = std::move(is_ready);
  }
  void on_change(std::function<void(std::string_view request)> listener) {
    on_change_ = std::move(listener);
  }

  // Carries out a request, once its whole line has come.
  [[nodiscard]] std::optional<std::string> answer(std::string_view received) const;
  // The same, but a refusal is an InputError. Nothing, if the request may wait and has to.
  [[nodiscard]] std::optional<Json> carry_out(std::string_view line, bool may_wait) const;

 private:
  std::map<std::string, std::function<Json(const Json&)>> handlers_;
  std::map<std::string, std::function<bool()>> conditions_;
  std::function<void(std::string_view)> on_change_ = [](std::string_view /*request*/) {};
};

// The client's side. What the switch refuses is an InputError, and any other failure a RunError.
Json ask_switch_for_json(const std::filesystem::path& socket, const Json& request);

template <class Request>
Request::Answer ask_switch(const std::filesystem::path& socket, const Request& request) {
  const Json line = request_json(request);
  return ask_switch_for_json(socket, line).as<typename Request::Answer>();
}

}  // namespace triode
