"""Print the paper's 18 pairs of Theorem 5 bounds beside those from the published table."""

import csv
from pathlib import Path

import transbound_tables as tt

ROWS = Path(__file__).resolve().parent.parent / "tests" / "reference" / "paper_table.csv"


def main() -> None:
    print(tt.Table.open())
    print("Table 1 of Bégin et al. (2014), delta = 0.05. The paper prints no KL, so the risk")
    print("and KL of each row are fitted to its bounds; docs/reference/experiments.md says why.\n")
    print(f"{'data set':<10}{'m':>6}{'N':>7}{'risk':>8}{'KL':>6}", end="")
    print(f"{'kl':>10}{'paper':>7}{'dstar':>10}{'paper':>7}")
    with ROWS.open(newline="") as file:
        for row in csv.DictReader(file):
            m, N = int(row["m"]), int(row["N"])
            risk, kl = float(row["fitted_risk"]), float(row["fitted_kl"])
            print(f"{row['dataset']:<10}{m:>6}{N:>7}{risk:>8.4f}{kl:>6.2f}", end="")
            for divergence in ("kl", "dstar"):
                bound = tt.risk_bound(risk, kl=kl, m=m, N=N, divergence=divergence)
                rounded_up = -(-bound // 1e-4) * 1e-4
                print(f"{rounded_up:>10.4f}{row[f'theorem5_{divergence}']:>7}", end="")
            print()


if __name__ == "__main__":
    main()
