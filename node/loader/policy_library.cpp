#include "triode/node/loader/policy_library.hpp"

#include "triode/node/loader/shared_library.hpp"

namespace triode {

PolicyMaker policy_from_library(std::filesystem::path library, Settings options) {
  return [path = std::move(library), options = std::move(options),
          loaded = std::shared_ptr<SharedLibrary>{}](PolicyJob& job) mutable {
    if (!loaded) loaded = std::make_shared<SharedLibrary>(path);
    const auto& point = loaded->entry<entry::PolicyPoint>(
        "triode_policy_v1",
        "this holds no policy; end its source with TRIODE_POLICY(\"name\", Class)");
    std::unique_ptr<StragglerPolicy> policy;
    loaded->start_with(options, [&](const Options& given) { policy = point.make(job, given); });
    return policy;
  };
}

}  // namespace triode
