"""Words that get a capital in a heading, a label or a sentence's first place, and are no name.

Weekdays, months and words that are also common given names are left out on purpose.
"""

EVERYDAY_WORDS = """
absence absolutely accept access accommodation account accrue action active activity add address
adjust admin administration advance advice advise agency agenda agent agree agreement aim alert
allocation allowance alternative although amend analysis announce annual anyway apology appear
appendix applicable application appointment approach approval approve area arrange arrival article
assess assessment asset assign assist assistant assume attach attend attention audit author
authority authorize automatic average avoid aware background backup balance bank base basic basis
bear benefit below beyond block board body bonus book bottom break breakdown brief broadly browse
budget build business button buy calculate calendar cancel cap card care careful carry carryover
cash category caution caveat center centre certain certificate chain change channel chapter charge
check checklist cheers child choice choose citation claim clarify class clause clear click client
close code colleague collect combine comment commit committee common communication compare
compensation complaint complete compliance condition conduct conference confidence confidential
confirm congratulations connect consent consequently consult contact content context continue
contract control conversation copy core corporate cost count country course cover coverage create
credit criteria critical currency customer daily damage dashboard data deadline deal dear decide
decision decline deduct default define definition delay delete delivery demand department depend
deposit description design desk despite detail determine develop device direct director discount
discuss division doctor documentation domestic double doubt download draft drop due duration duty
earn ease easy economy edit education effect effective effort eligibility eligible email emergency
employer employment enable end engineer enjoy enough enquiry ensure enter entire entitlement entry
equipment error escalate especially essential estimate even event every everybody everyone
everything evidence exceed excellent except exception exclude expect expense experience expire
explanation export extend extension extra facility fact fail failure fair family fare fast fault
feature fee feedback feel field figure file fill final finance financial finding fine finish fix
flag flexible flight focus folder food forget form format fortunately forward free frequency friend
full fund further furthermore future gather general generally glad global goal goodbye govern group
guarantee guess guest guidance guide guideline half happy hardware head health hence highlight
history hold holiday home honestly hope hotel however human idea ideal identify ill illness
immediate impact important improve incident income increase indeed index individual inform initial
input inquiry insight install instance instruction insurance interest internal international
internet interview intranet introduction investigate invoice issue item job join journey just key
knowledge label laptop later law lead leader leadership learn leave legal length letter level
liability licence license likely likewise limit limitation line link list listen loan local
location lock lodging log login lose loss luck luckily machine mail maintain maintenance major
manage management manager mandatory manual market match maternity maybe meal meanwhile measure
medical medium meet meeting member memo menu message method mind minor miss mitigation mobile mode
model modify money monitor monthly moreover morning move naturally necessary neither network never
nevertheless news nice night nobody none normal note nothing notice notification notify objective
obligation obtain obviously office officer official onboarding online open operation option
optional order organisation organization original otherwise outcome outline output outside overall
overtime overview owner package page paid paper paragraph parent parental partial partner party
pass passage password paternity pay payment payroll penalty pending pension percent perfect perform
performance perhaps permission permit personal phase phone photo pick plan platform plus portal
position post practice practical prefer prepare present pretty prevent previous price primary print
prior priority privacy private probably probation problem proceed product production profile
program programme progress project prompt proof property proposal protect protection provider
public purchase purpose qualify quality quarter query quota quote raise range rate rather reach
read ready reason recap receipt recent recipient recommend recommendation record recover reduce
reference refund refuse regards register regular regulation reimburse reimbursement reject relate
release relevant remain remember remind reminder remote remove renew renewal repair repeat replace
replacement reply report request requirement research reservation reserve reset resolution resolve
resource respond response responsibility rest restrict restriction return review revise reward risk
role room roughly routine run sadly safe safety salary sale sample save schedule scheme scope score
screen search second section secure security seek select send senior separate service session
setting settle severity share shift ship shipping short sick sickness sign signature similar simple
simply since single site situation size skip software solution solve sometimes sorry sound source
speak special specific speed spend stage standard statement status stay step stick stop storage
store strategy structure subject submission submit subscription subsequently success suggest
suggestion sum summary supervisor supplier supply support switch system table takeaway target task
tax team technical technology temporary test text theft therefore third though threshold throughout
thus ticket timeline timing tip title together tool top topic track train training transfer
transport travel treat trip trust turn typically ultimately unable understand unfortunately unit
unless unlike unpaid unused upcoming update upgrade upload urgent usage user usual vacation valid
value vendor verdict verify version via view visit wait warning watch web website weekend weekly
welcome whenever whereas whole window wish workday workflow workplace worry write wrong yearly yes
"""

EVERYDAY_ABBREVIATIONS = """
AI AM API ASAP CEO CFO CNY CSV CTO DR EOD ETA EUR FAQ FYI GBP HQ HR ID JPY JSON NB NOT OK PC PDF
PIN PM PS PTO QA RMB SLA SOP TL URL USD VAT VPN WFH
"""
