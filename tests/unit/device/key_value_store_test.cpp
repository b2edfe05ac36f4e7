#include "device/pjrt/key_value_store.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "device/pjrt/pjrt_api.hpp"

namespace wg::device {
namespace {

class StoreInMemory : public KeyValueStore {
 public:
  void put(std::string_view key, std::string_view value) const override { values_[std::string(key)] = value; }
  std::string get(std::string_view key, int timeout_ms) const override {
    if (const auto value = try_get(key)) return *value;
    throw Error(wg::format("no {} in {} ms", key, timeout_ms));
  }
  std::optional<std::string> try_get(std::string_view key) const override {
    const auto found = values_.find(std::string(key));
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  mutable std::map<std::string, std::string> values_;
};

// Calls as a plugin does. An error is the text of its code and message.
class LentStore : public testing::Test {
 protected:
  void SetUp() override { lend_store(store_, client_); }

  void put(std::string_view key, std::string_view value) {
    pjrt::KeyValuePut call{{}, key.data(), key.size(), value.data(), value.size(), &make_error_, client_.put_store};
    EXPECT_EQ(client_.put(&call), nullptr);
  }
  std::string get(std::string_view key) {
    pjrt::KeyValueGet call{{}, key.data(), key.size(), 250, &make_error_, client_.get_store, {}};
    return answer(client_.get(&call), call.value);
  }
  std::string try_get(std::string_view key) {
    pjrt::KeyValueTryGet call{{}, key.data(), key.size(), &make_error_, client_.try_get_store, {}};
    return answer(client_.try_get(&call), call.value);
  }

 private:
  static std::string answer(pjrt::Handle error, const pjrt::OwnedValue& value) {
    if (error != nullptr) return *std::unique_ptr<std::string>(static_cast<std::string*>(error));
    std::string text(value.data, value.size);
    value.release(value.data);
    return text;
  }

  StoreInMemory store_;
  pjrt::ClientCreate client_{};
  pjrt::MakeError make_error_ = [](int code, const char* message, size_t size) -> pjrt::Handle {
    return new std::string(wg::format("{}: {}", code, std::string_view(message, size)));
  };
};

TEST_F(LentStore, KeysAndValuesAreBytesOfAGivenLength) {
  const std::string bytes("a\0b", 3);
  put(std::string_view("topology/0").substr(0, 8), bytes);
  EXPECT_EQ(get("topology"), bytes);
  EXPECT_EQ(try_get("topology"), bytes);
}

TEST_F(LentStore, FailuresBecomeAbseilsCodes) {
  EXPECT_EQ(try_get("id"), "5: id");
  EXPECT_EQ(get("id"), "13: no id in 250 ms");
}

}  // namespace
}  // namespace wg::device
