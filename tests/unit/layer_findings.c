/* The part of the ledger that the watch writes. */
#include "client/layer/findings.h"
#include "tests/unit/unit.h"

TEST(a_wrong_variant_finds_room_after_any_number_of_races)
{
    AUTO(free) struct findings *findings = NEW(struct findings);
    struct finding finding = {.result = 3, .size_class = {1}, .speedup = 2, .target = {"here"}};
    for (size_t i = 0; i < 2 * (size_t)FINDINGS_MOST; i++)
        findings_add(findings, &finding);
    assert_false(findings_have_room(findings, false));
    finding.is_wrong = true;
    strcpy(finding.reason, "y[0] is 1 instead of 2");
    findings_add(findings, &finding);

    AUTO_JSON *report = findings_report(findings, "here"), *other = findings_report(findings, "there");
    AUTO_JSON *told = findings_withdrawn(findings);
    assert_in_range(json_array_size(json_object_get(report, "raced")), FINDINGS_MOST / 2, FINDINGS_MOST);
    assert_int_equal(json_array_size(json_object_get(report, "withdrawn")), 1);
    assert_int_equal(json_array_size(json_object_get(other, "withdrawn")), 0);
    assert_int_equal(json_array_size(told), 1);
    assert_string_equal(json_get_text(json_array_get(told, 0), "reason"), finding.reason);
}

TEST(a_slot_that_a_killed_process_left_unwritten_is_passed_over)
{
    AUTO(free) struct findings *findings = NEW(struct findings);
    findings->taken++;
    findings_add(findings, &(struct finding){.result = 5});
    size_t at = 0;
    assert_int_equal(findings_next(findings, &at)->result, 5);
    assert_null(findings_next(findings, &at));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_variant_finds_room_after_any_number_of_races),
        cmocka_unit_test(a_slot_that_a_killed_process_left_unwritten_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
