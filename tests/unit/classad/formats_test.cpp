#include "classad/cases.h"

namespace roost::classad {
namespace {

Ad sample() { return ad_from(R"([s = "<\"é\\>"; B = 2.5; e = B < 3; l = {true, e}; n = [u = undefined]])"); }

TEST(Formats, TheLongFormIsSortedAndInTheOldSyntax) {
  EXPECT_EQ(to_long_form(sample()), R"(B = 2.5
e = B < 3
l = { true,e }
n = [ u = undefined ]
s = "<\"é\>"
)");
}

TEST(Formats, AStringCannotForgeALine) {
  Ad ad;
  ad.set("Note", "a\tb\nOwner = 1");
  EXPECT_EQ(to_long_form(ad), "Note = \"a\tb\\nOwner = 1\"\n");
}

TEST(Formats, AProjectionPicksAttributesInAnyCase) {
  const std::vector<std::string> only{"E", "absent"};
  EXPECT_EQ(to_new_syntax(sample(), only), "[ e = B < 3 ]\n");
}

TEST(Formats, JsonWrapsExpressions) {
  EXPECT_EQ(to_json(sample()), R"({
  "B": 2.5,
  "e": "\/Expr(B < 3)\/",
  "l": [
    true,
    "\/Expr(e)\/"
  ],
  "n": {
    "u": null
  },
  "s": "<\"é\\>"
}
)");
}

TEST(Formats, JsonIsValidWhateverBytesAStringHolds) {
  EXPECT_EQ(to_json(ad_from(R"([s = "\001\351x"])")), "{\n  \"s\": \"\\u0001\\u00E9x\"\n}\n");
}

TEST(Formats, XmlTagsEachType) {
  EXPECT_EQ(to_xml(sample()), R"(<c>
    <a n="B"><r>2.500000000000000E+00</r></a>
    <a n="e"><e>B &lt; 3</e></a>
    <a n="l"><l><b v="t"/><e>e</e></l></a>
    <a n="n"><c>
        <a n="u"><un/></a>
    </c></a>
    <a n="s"><s>&lt;"\303\251\\&gt;</s></a>
</c>
)");
}

TEST(Formats, WhatIsWrittenCanBeRead) {
  for (const std::string& text : {to_long_form(sample()), to_new_syntax(sample())}) {
    EXPECT_EQ(to_json(ad_from(text)), to_json(sample()));
  }
}

TEST(Formats, SeveralAdsAreReadInEitherForm) {
  for (const auto* text : {"\xef\xbb\xbf# note\r\na = 1\r\n\r\na = 2\r\n", "a = 1\rb = 1\r\ra = 2\r",
                           "[a = 1]\r\n[a = 2]", "{\n[a = 1]\n,\n[a = 2]\n}\n"}) {
    const std::vector<Ad> ads = parse_ads(text);
    ASSERT_EQ(ads.size(), 2U) << text;
    EXPECT_EQ(to_long_form(ads[1]), "a = 2\n");
  }
}

TEST(Formats, AnErrorsOffsetCountsFromTheStartOfTheText) {
  for (const std::string_view text : {"\n a = 1\nb = 2 +\n", "\n[a = 1;\nb = 2 +]"}) {
    try {
      parse_ads(text);
      ADD_FAILURE() << text;
    } catch (const SyntaxError& error) {
      EXPECT_EQ(error.offset, text.find('+'));
    }
  }
}

}  // namespace
}  // namespace roost::classad
