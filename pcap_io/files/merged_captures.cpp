#include "triode/pcap_io/files/merged_captures.hpp"

#include <algorithm>
#include <future>

namespace triode {

MergedCaptures::MergedCaptures(std::span<const std::string> paths) {
  if (std::ranges::count(paths, "-") > 1) {
    throw InputError{"standard input is named twice, and can be read only once"};
  }
  for (const std::string& path : paths) advance(inputs_.emplace_back(path));
}

std::optional<Time> MergedCaptures::first_time() const {
  const auto first = std::ranges::min_element(inputs_, {}, &Input::due);
  return first != inputs_.end() && first->next != nullptr ? std::optional{first->due()}
                                                          : std::nullopt;
}

template <class Take>
void MergedCaptures::merge(const Take& take) {
  std::vector<Input*> inputs;  // as a deque is slow to search
  inputs.reserve(inputs_.size());
  for (Input& input : inputs_) inputs.push_back(&input);
  while (!inputs.empty()) {
    const auto first = std::ranges::min_element(inputs, {}, &Input::due);
    Input& input = **first;
    if (input.next == nullptr ||
        !take(static_cast<std::size_t>(first - inputs.begin()), *input.next))
      return;
    advance(input);
  }
}

std::exception_ptr MergedCaptures::fill(FrameBatch& batch) try {
  batch.clear();
  merge([&](std::size_t input, const CapturedFrame& frame) { return batch.add(input, frame); });
  return nullptr;
} catch (...) {
  return std::current_exception();
}

void MergedCaptures::for_each_frame(const Visit& visit,
                                    const std::function<void(Progress)>& on_progress) {
  constexpr std::uint64_t frames_in_a_step = 1024;
  Progress progress{.share = share_read()};
  const auto take = [&](std::size_t input, const CapturedFrame& frame) {
    visit(input, frame);
    if (++progress.frames % frames_in_a_step == 0 && on_progress) on_progress(progress);
    return true;
  };
  if (!progress.share) {
    merge(take);
    return;
  }

  FrameBatch batch;
  FrameBatch next;
  std::exception_ptr error = fill(batch);
  for (; !error && !batch.empty(); std::swap(batch, next)) {
    progress.share = share_read();
    auto filling = std::async([&] { return fill(next); });
    batch.for_each(take);
    error = filling.get();
  }
  batch.for_each(take);  // the frames before the error
  if (error) std::rethrow_exception(error);
}

void MergedCaptures::advance(Input& input) {
  try {
    input.next = input.reader.next();
  } catch (const CaptureCutShort& error) {
    input.next = nullptr;
    cuts_ += (cuts_.empty() ? "" : "; ") + std::string{error.what()};
  }
}

std::optional<double> MergedCaptures::share_read() const {
  double sum = 0;
  for (const Input& input : inputs_) {
    const auto share = input.reader.stream().share_read();
    if (!share) return std::nullopt;
    sum += *share;
  }
  return sum / static_cast<double>(inputs_.size());
}

}  // namespace triode
