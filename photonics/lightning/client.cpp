#include "triode/photonics/lightning/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode::photonics {
namespace {

constexpr Duration silence_before_resending = std::chrono::milliseconds{200};
constexpr TimerId fill_timer{0};
constexpr TimerId resend_timer{1};

}  // namespace

InferenceClient::InferenceClient(UdpAddress server, const ImageSet& images, ClientSettings settings,
                                 AnswerHandler on_answer, ClientOutcome& outcome)
    : server_{server},
      images_{images},
      settings_{std::move(settings)},
      on_answer_{std::move(on_answer)},
      outcome_{outcome} {}

// New requests are sent from a timer, because an answer may arrive while the switch is still inside
// its send call.
void InferenceClient::note_progress(Host& host) {
  give_up_at_ = host.now() + settings_.deadline;
  host.set_timer(resend_timer, std::min(silence_before_resending, settings_.deadline));
  host.set_timer(fill_timer, Duration{});
}

void InferenceClient::on_timer(Host& host, TimerId timer) {
  if (timer == resend_timer) {
    resend(host);
    return;
  }
  while (!outcome_.failure && unanswered_.size() < settings_.window &&
         next_image_ < images_.count()) {
    unanswered_.emplace(next_image_, host.now());
    send(host, next_image_++);
  }
}

void InferenceClient::resend(Host& host) {
  if (host.now() >= give_up_at_) {
    const std::string cause = fmt::format("no answer came in {}", to_string(settings_.deadline));
    outcome_.failure = {.cause = cause + last_rejection_, .is_rejection = false};
    host.finish();
    return;
  }
  host.set_timer(resend_timer, std::min(host.now() + silence_before_resending, give_up_at_));
  for (const auto& [image, first_sent] : std::map{unanswered_}) {
    send(host, image);
    ++outcome_.resent;
  }
}

void InferenceClient::send(Host& host, std::size_t image) const {
  host.send(server_, Request{RequestId{image}, settings_.model, images_.at(image)}.encode());
}

void InferenceClient::on_datagram(Host& host, const ReceivedDatagram& datagram) {
  const auto reply = datagram.from() == server_ ? Reply::parse(datagram.bytes()) : std::nullopt;
  if (!reply) return;
  const auto asked = unanswered_.find(reply->id.value());
  if (asked == unanswered_.end()) return;

  if (const auto* rejection = std::get_if<Rejection>(&reply->content)) {
    last_rejection_ = ": " + rejection->text;
    if (rejection->cause == Rejection::Cause::busy) return;
    outcome_.failure = {.cause = rejection->text, .is_rejection = true};
    host.finish();
    return;
  }
  on_answer_(asked->first, std::get<Answer>(reply->content), host.now() - asked->second);
  unanswered_.erase(asked);
  last_rejection_.clear();
  note_progress(host);
  if (unanswered_.empty() && next_image_ == images_.count()) host.finish();
}

}  // namespace triode::photonics
