name: supernovae
version: "0.2.0"
purpose: Type Ia supernova likelihood with a Gaussian process added to the covariance
interface: sniagp_supernovae.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence
cite:
    - Bidenko, Koopmans and Meerburg 2023, arXiv:2308.05157
    - The release that you use; see docs/data.md
assumptions:
    - Gaussian errors
    - The magnitudes are already standardised
explanation: >
    ln L = -(r' T^-1 r + ln det T) / 2, where T is the release's covariance plus the Gaussian process.
    docs/models.md defines every term.

params:
    dataset:
        meaning: One of pantheon_plus, pantheon, des_dovekie, union3, or custom for your own files
        type: str
        default: pantheon_plus
    z_min:
        meaning: Keep z above this. By default 0.01 for pantheon_plus, 0.023 for pantheon, otherwise 0
        type: real
        default:
    z_max:
        meaning: Keep z below this
        type: real
        default: .inf
    selection:
        meaning: all, or spectroscopic for the rows with TYPE = 1
        type: str
        default: all
    exclude_surveys:
        meaning: Surveys to leave out, by name (such as FOUND) or IDSURVEY value
        type: str
        default:
    exclude_names:
        meaning: Names of supernovae to leave out
        type: str
        default:
    data_file:
        meaning: The table. Needed for custom; replaces a built-in release's
        type: str
        default:
    covmat_file:
        meaning: The matrix. Replaces a built-in release's; without one, custom uses the error column
        type: str
        default:
    covmat_kind:
        meaning: What covmat_file holds, required with it - total, systematic (the error column is added) or inverse
        type: str
        default:
    columns:
        meaning: Names, in order, for a data_file with no header; later columns are ignored
        type: str
        default:
    check_fit:
        meaning: Refuse your own files if no smooth curve in redshift fits them
        type: bool
        default: true
    metadata_file:
        meaning: More columns, joined on the supernova's name
        type: str
        default:
    z_column:
        meaning: The Hubble-diagram redshift. By default zHD, zCMB or z
        type: str
        default:
    zhel_column:
        meaning: The heliocentric redshift. By default zHEL, or z_column if there is none
        type: str
        default:
    mag_column:
        meaning: The standardised magnitude or distance modulus. By default m_b_corr, MU or mb
        type: str
        default:
    error_column:
        meaning: Its error. By default the usual name for mag_column, such as MUERR or dmb
        type: str
        default:
    calibration:
        meaning: none, cepheids (the table's calibrators) or shoes_2016 (a prior on m)
        type: str
        default: none
    kernel:
        meaning: matern, rbf or none
        type: str
        default: matern
    envelope:
        meaning: none, gaussian or plateau
        type: str
        default: none
    separation:
        meaning: redshift, log_redshift, published, sky, or the name of a column
        type: str
        default: redshift
    affect_calibrators:
        meaning: Whether the Gaussian process and the templates touch the Cepheid calibrators
        type: bool
        default: true
    marginalise_gp:
        meaning: Integrate over the parameters of the Gaussian process
        type: bool
        default: false
    sigma_prior:
        meaning: For marginalise_gp - uniform LOW HIGH, oneoverx LOW HIGH or one number. By default uniform 1e-5 0.08
        type: str
        default:
    d_prior:
        meaning: The same. By default uniform 1e-5 1, or 0.1 3 for log_redshift. A column separation needs it
        type: str
        default:
    nu_prior:
        meaning: The same. By default uniform 0.5 4.5
        type: str
        default:
    z_w_prior:
        meaning: The same. By default uniform 0.1 1
        type: str
        default:
    w_prior:
        meaning: The same. By default uniform 1e-5 1
        type: str
        default:
    marginalise_m:
        meaning: Integrate over m. By default true for des_dovekie and union3, otherwise false
        type: bool
        default:
    m_prior:
        meaning: For marginalise_m - gaussian MEAN WIDTH. By default flat
        type: str
        default:
    templates:
        meaning: >
            Any of low_z_step, linear_z, log_z, age_drift, redshift_offset, calibrator_offset, survey_offsets,
            mass_step and dipole, or columns of the sample or of template_file
        type: str
        default:
    template_file:
        meaning: A table of your own shapes, against z or by supernova name
        type: str
        default:
    z_step:
        meaning: The redshift of low_z_step
        type: real
        default: 0.1
    marginalise_templates:
        meaning: Integrate over every amplitude, under a Gaussian prior
        type: bool
        default: false
    template_widths:
        meaning: NAME:MAG pairs, the widths of those priors. 0 fixes an amplitude
        type: str
        default:
    template_means:
        meaning: NAME:MAG pairs, their means. By default 0
        type: str
        default:
    solver:
        meaning: auto, or dense for one plain Cholesky factorisation a call
        type: str
        default: auto
    like_name:
        meaning: The name of the likelihood in the block
        type: str
        default: supernovae
    likelihood_only:
        meaning: If false, also write the theory, data and residual vectors
        type: bool
        default: true
    allow_overlap:
        meaning: Accept data that seem to be counted twice, by another likelihood or by a prior on m
        type: bool
        default: false

inputs:
    distances:
        z:
            meaning: Redshift, increasing, reaching the data
            type: real 1d
            default:
        d_a:
            meaning: Angular diameter distance, Mpc
            type: real 1d
            default:
    supernova_params:
        m:
            meaning: Absolute magnitude; near 0 for distance moduli. Unused if marginalised
            type: real
            default:
    supernova_gp:
        sigma:
            meaning: Amplitude, mag
            type: real
            default:
        d:
            meaning: Length, in the units of the separation
            type: real
            default:
        nu:
            meaning: Smoothness of the Matern kernel
            type: real
            default:
        z_w:
            meaning: Centre or edge of the envelope
            type: real
            default:
        w:
            meaning: Width of the envelope
            type: real
            default:
    supernova_templates:
        low_z_step:
            meaning: Added below z_step, mag
            type: real
            default:
        linear_z:
            meaning: Times z, mag
            type: real
            default:
        log_z:
            meaning: Times ln(1 + z), mag
            type: real
            default:
        age_drift:
            meaning: Times 1 - exp(-2.2 z), mag
            type: real
            default:
        redshift_offset:
            meaning: Times 0.01 / z in the Hubble flow, mag
            type: real
            default:
        calibrator_offset:
            meaning: Added to the calibrators, mag
            type: real
            default:
        offset_<IDSURVEY>:
            meaning: Added to one survey, mag
            type: real
            default:
        <column>:
            meaning: Times that column, mag
            type: real
            default:
        mass_step:
            meaning: Massive hosts less the others, mag
            type: real
            default:
        dipole_x:
            meaning: Towards RA 0 and Dec 0, mag
            type: real
            default:
        dipole_y:
            meaning: Towards RA 90 and Dec 0, mag
            type: real
            default:
        dipole_z:
            meaning: Towards Dec 90, mag
            type: real
            default:

outputs:
    likelihoods:
        <like_name>_like:
            meaning: ln L = -(chi2 + log_det) / 2
            type: real
    data_vector:
        <like_name>_chi2:
            meaning: Chi-square, with any calibration prior; its mean over a marginalised Gaussian process
            type: real
        <like_name>_log_det:
            meaning: Log-determinant of the covariance, with the terms from marginalising
            type: real
        <like_name>_n:
            meaning: Rows used
            type: int
        <like_name>_z:
            meaning: Redshifts, if likelihood_only is false
            type: real 1d
        <like_name>_theory:
            meaning: Predicted magnitudes without the Gaussian process, if likelihood_only is false
            type: real 1d
        <like_name>_data:
            meaning: Observed magnitudes, if likelihood_only is false
            type: real 1d
        <like_name>_residual:
            meaning: Data less theory, if likelihood_only is false
            type: real 1d
