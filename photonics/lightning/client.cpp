#include "triode/photonics/lightning/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode::photonics {
namespace {

constexpr Duration silence_before_resending = std::chrono::milliseconds{200};

}  // namespace

InferenceClient::InferenceClient(Clock& clock, const Images& images, ClientSettings settings,
                                 Hooks hooks)
    : clock_{clock}, images_{images}, settings_{std::move(settings)}, hooks_{std::move(hooks)} {
  note_progress();
}

// New requests are sent from an alarm, because an answer may arrive while the switch is still
// inside its send call.
void InferenceClient::note_progress() {
  give_up_at_ = clock_.now() + settings_.deadline;
  resend_.set_after(std::min(silence_before_resending, settings_.deadline));
  fill_.set(clock_.now());
}

void InferenceClient::fill_window() {
  while (!has_ended() && unanswered_.size() < settings_.window && next_image_ < images_.count()) {
    unanswered_.emplace(next_image_, clock_.now());
    send(next_image_++);
  }
}

void InferenceClient::resend() {
  if (clock_.now() >= give_up_at_) {
    const std::string cause = fmt::format("no answer came in {}", to_string(settings_.deadline));
    end(Failure{.cause = cause + last_rejection_, .is_rejection = false});
    return;
  }
  resend_.set(std::min(clock_.now() + silence_before_resending, give_up_at_));
  for (const auto& [image, first_sent] : std::map{unanswered_}) {
    send(image);
    ++resent_;
  }
}

void InferenceClient::send(std::size_t image) const {
  hooks_.send(Request{RequestId{image}, settings_.model, images_.at(image)}.encode());
}

void InferenceClient::receive(Bytes datagram) {
  const auto reply = Reply::parse(datagram);
  if (!reply || has_ended()) return;
  const auto asked = unanswered_.find(reply->id.value());
  if (asked == unanswered_.end()) return;

  if (const auto* rejection = std::get_if<Rejection>(&reply->content)) {
    last_rejection_ = ": " + rejection->text;
    if (rejection->cause == Rejection::Cause::busy) return;
    end(Failure{.cause = rejection->text, .is_rejection = true});
    return;
  }
  hooks_.on_answer(asked->first, std::get<Answer>(reply->content), clock_.now() - asked->second);
  unanswered_.erase(asked);
  last_rejection_.clear();
  note_progress();
  if (unanswered_.empty() && next_image_ == images_.count()) end(std::nullopt);
}

void InferenceClient::end(std::optional<Failure> failure) {
  failure_ = std::move(failure);
  fill_.cancel();
  resend_.cancel();
  hooks_.on_end();
}

}  // namespace triode::photonics
