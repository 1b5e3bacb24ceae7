"""A small firm's payroll. Names are in Pascal case, and results are CSV or key=value pairs."""

import sys

from toolkit import by_id, matching, serve

# Name, department, hourly rate, manager, days of leave left.
EMPLOYEES = {
    "E1042": ("Carmen Vidal", "Warehouse", 29.5, "", 17),
    "E1187": ("Joel Abara", "Warehouse", 19.25, "E1042", 6),
    "E1253": ("Sunita Rao", "Office", 33.0, "", 21),
    "E1368": ("Piet Janssen", "Warehouse", 18.5, "E1042", 11),
    "E1491": ("Maeve Costello", "Office", 23.75, "E1253", 13),
    "E1576": ("Luka Petrovic", "Workshop", 26.0, "E1042", 4),
    "E1634": ("Yara Nasser", "Workshop", 21.0, "E1576", 9),
}
# Employee, what for, amount, status.
CLAIMS = {
    "X-311": ("E1187", "safety boots", 64.0, "approved"),
    "X-327": ("E1491", "printer toner", 48.2, "pending"),
    "X-342": ("E1576", "drill bits", 37.9, "pending"),
    "X-358": ("E1253", "client lunch", 86.4, "approved"),
    "X-365": ("E1368", "forklift course", 240.0, "pending"),
    "X-379": ("E1042", "parking", 12.5, "approved"),
    "X-384": ("E1634", "welding gloves", 29.0, "pending"),
    "X-396": ("E1253", "trade fair hotel", 318.0, "pending"),
    "X-402": ("E1187", "train ticket", 41.6, "pending"),
}
PAY_CODES = {"BON1": "bonus", "OT15": "overtime", "MLG": "mileage", "ONC": "on-call allowance"}
PAGE = 4


def search_employees(name: str = "", department: str = "") -> str:
    rows = [
        f"{key},{who},{team}"
        for key, (who, team, _, _, _) in EMPLOYEES.items()
        if (not name or matching(name, [who])) and (not department or matching(department, [team]))
    ]
    return "\n".join(["employee_id,name,department", *rows])


def get_employee(employee_id: str) -> str:
    name, team, rate, manager, leave = by_id(employee_id, EMPLOYEES, "employee")
    return (
        f"employee_id={employee_id}; name={name}; department={team}; hourly_rate={rate:.2f}; "
        f"manager_id={manager or 'none'}; leave_days_left={leave}"
    )


def list_claims(employee_id: str = "", page_token: str = "") -> str:
    if employee_id:
        by_id(employee_id, EMPLOYEES, "employee")
    start = by_id(page_token, {"": 0, "tq4": PAGE, "tz8": 2 * PAGE}, "page")
    rows = [
        f"{key},{EMPLOYEES[who][0]},{what},{amount:.2f},{status}"
        for key, (who, what, amount, status) in CLAIMS.items()
        if employee_id in ("", who)
    ]
    lines = ["claim_id,employee,description,amount,status", *rows[start : start + PAGE]]
    if start + PAGE < len(rows):
        lines.append("next_page_token=" + ("tz8" if start else "tq4"))
    return "\n".join(lines)


def approve_claim(claim_id: str) -> str:
    _, _, amount, status = by_id(claim_id, CLAIMS, "claim")
    if status != "pending":
        sys.exit(f"CONFLICT: {claim_id} is already {status}.")
    return f"result=claim_approved; claim_id={claim_id}; amount={amount:.2f}"


def set_hourly_rate(employee_id: str, rate: float) -> str:
    by_id(employee_id, EMPLOYEES, "employee")
    return f"result=rate_set; employee_id={employee_id}; hourly_rate={rate:.2f}"


def add_payment(employee_id: str, pay_code: str, amount: float) -> str:
    by_id(employee_id, EMPLOYEES, "employee")
    if pay_code not in PAY_CODES:
        codes = ", ".join(f"{key} ({name})" for key, name in PAY_CODES.items())
        sys.exit(f"INVALID_PAY_CODE: {pay_code!r}. This company uses {codes}.")
    return f"result=payment_added; employee_id={employee_id}; code={pay_code}; amount={amount:.2f}"


def send_payslip(employee_id: str, month: str) -> str:
    by_id(employee_id, EMPLOYEES, "employee")
    if month not in [f"2033-{number:02}" for number in range(1, 13)]:
        sys.exit("INVALID_MONTH: expected YYYY-MM, within the 2033 tax year.")
    return f"result=payslip_sent; employee_id={employee_id}; month={month}"


if __name__ == "__main__":
    serve(
        search_employees,
        get_employee,
        list_claims,
        approve_claim,
        set_hourly_rate,
        add_payment,
        send_payslip,
    )
