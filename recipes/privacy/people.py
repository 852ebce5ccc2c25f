"""Made-up names. The first half guided the settings, and the second half only measures them."""

NAMES = [
    "Sarah Okafor", "Priya Raman", "Wei Zhang", "Fatima Hussain", "Emily Carter", "Funmi Adeyemi",
    "Maria Gonzalez", "Hannah Schmidt", "Aisha Khan", "Olga Petrova", "Grace Miller", "Yuki Tanaka",
    "Chloe Dubois", "Siobhan Murphy", "Laura Rossi", "Amara Diallo", "Jennifer Brown", "Mei Chen",
    "Rebecca Walsh", "Anna Kowalski", "Jessica Taylor", "Leila Haddad", "Sofia Andersson", "Nadia Rahman",
    "Charlotte Evans", "Thandi Nkosi", "Lucia Fernandez", "Rachel Cohen", "Ingrid Larsen", "Deepa Patel",
    "Megan Hughes", "Linh Nguyen", "Elena Popescu", "Zainab Ali", "Katherine Wood", "Marta Novak",
    "Abigail Mensah", "Joanna Baker", "Mariam Yilmaz", "Natalie Price",
]  # fmt: skip
HALVES = {"guiding": NAMES[:20], "unseen": NAMES[20:]}
