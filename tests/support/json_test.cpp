#include "tautomer/support/json.hpp"

#include "testing.hpp"

using namespace tautomer;

TEST_CASE("JSON keeps member order, integers and escapes") {
  const std::string text = R"({"z": [1, -2.5, null, true], "a": "q\"\\\n\u0001é", "big": 9007199254740993})";
  CHECK(parse_json(text, "t").dump(0) == text + "\n");
}

TEST_CASE("bytes that are not UTF-8 are written as valid JSON") {
  CHECK(parse_json(Json("a\xff").dump(), "t").as_string() == "a\xef\xbf\xbd");
}

TEST_CASE("bad JSON is located") {
  CHECK_ERROR(parse_json("{\n  \"a\": ,\n}", "t.json"), "t.json:2:8: not valid JSON");
  CHECK_ERROR(parse_json("[1, 2", "t.json"), "ends too early");
  CHECK_ERROR(parse_json(std::string(100000, '['), "t.json"), "nests deeper");
  CHECK_ERROR(parse_json("{}", "t").at("rules"), "'rules' is missing");
  CHECK_ERROR(parse_json("3", "t").as_string(), "expected a string, found an integer");
}
